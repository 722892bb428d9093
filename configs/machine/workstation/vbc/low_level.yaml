# @package _global_
data:
  num_worlds: 2048
