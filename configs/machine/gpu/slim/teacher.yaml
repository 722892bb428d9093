# @package _global_
model:
  sac:
    batch_size: 2048
data:
  num_worlds: 2048
  replay_size: 320000
