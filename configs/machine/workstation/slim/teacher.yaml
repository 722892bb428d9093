# @package _global_
model:
  sac:
    batch_size: 1024
data:
  num_worlds: 1024
  replay_size: 160000
