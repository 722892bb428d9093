# @package _global_
# No background objects, and no spatial augmentation.
model:
  perception:
    shift: 0.0
    turn: 0.0
    zoom: 0.0
data:
  task:
    looks:
      background: false
