# @package _global_
# Disables the randomization that the engine does not support.
data:
  task:
    variety: {crowded_share: 0.0, legged_share: 0.0, rough_share: 0.0, heavy_share: 0.0}
