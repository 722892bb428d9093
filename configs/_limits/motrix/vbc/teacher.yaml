# @package _global_
# Disables the randomization that the engine does not support. It also loads the whole scene once for each object.
defaults:
  - /_limits/isaacgym/vbc/teacher@_global_
  - _self_

data:
  num_objects: 32
  task:
    grip_friction: [1.25, 1.25]
    table_friction: [0.6, 0.6]
    randomisation:
      friction: [0.95, 0.95]
