# @package _global_
model:
  sac:
    batch_size: 2048
  perception:
    batch_size: 128
data:
  num_worlds: 1024
  replay_size: 600000
