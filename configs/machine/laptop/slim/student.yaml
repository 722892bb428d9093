# @package _global_
model:
  sac:
    batch_size: 512
  perception:
    batch_size: 32
data:
  num_worlds: 256
  replay_size: 150000
