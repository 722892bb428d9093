# @package _global_
# Seconds per stage, to check an installation. It learns nothing.
videos: 0
trainer:
  max_epochs: 4
data:
  num_worlds: 8
  horizon: 6
  num_objects: 8
