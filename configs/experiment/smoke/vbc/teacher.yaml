# @package _global_
# Seconds per stage, to check an installation. It learns nothing.
videos: 0
trainer:
  max_epochs: 4
model:
  warm_start:
    share: 0.3
    critic_share: 0.3
    imitation:
      updates: 2
data:
  num_worlds: 8
  horizon: 6
  num_objects: 8
  replay_size: 100
