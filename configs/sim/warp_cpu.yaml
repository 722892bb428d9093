# @package _global_
# Warp without a GPU. It is too slow for more than tests.
data:
  sim:
    engine: warp_cpu
