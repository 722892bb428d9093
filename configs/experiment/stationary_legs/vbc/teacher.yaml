# @package _global_
# The robot starts within reach, and stands level, 0.47-0.55 m up.
defaults:
  - /experiment/quick/vbc/teacher@_global_
  - _self_

model:
  commander:
    base: stationary
    max_speed: 0.0
    max_yaw_rate: 0.0
