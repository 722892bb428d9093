# @package _global_
data:
  num_worlds: 4096
