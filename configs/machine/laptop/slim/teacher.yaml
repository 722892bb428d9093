# @package _global_
model:
  sac:
    batch_size: 256
data:
  num_worlds: 256
  replay_size: 40000
