# @package _global_
model:
  warm_start:
    imitation:
      batch_size: 512
data:
  num_worlds: 384
  replay_size: 200000
