# @package _global_
# The teacher knows the object's pose alone.
defaults:
  - /experiment/quick/vbc/teacher@_global_
  - _self_

model:
  network:
    shape: false
