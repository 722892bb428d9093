# @package _global_
model:
  warm_start:
    imitation:
      batch_size: 2048
data:
  num_worlds: 1536
  replay_size: 800000
