# @package _global_
# Seconds per stage, to check an installation. It learns nothing.
videos: 0
trainer:
  max_epochs: 4
model:
  sac:
    updates: 2
    batch_size: 16
data:
  num_worlds: 8
  horizon: 6
  replay_size: 100
