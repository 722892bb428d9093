# @package _global_
data:
  num_worlds: 1024
