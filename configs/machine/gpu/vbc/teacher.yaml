# @package _global_
model:
  warm_start:
    imitation:
      batch_size: 4096
data:
  num_worlds: 3072
  replay_size: 800000
