# @package _global_
data:
  sim:
    engine: cpu
