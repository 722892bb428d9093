# @package _global_
# Disables the randomization that the engine does not support.
data:
  task:
    rough_share: 0.0
    randomisation:
      friction: [0.95, 0.95]
