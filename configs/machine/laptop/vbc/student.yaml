# @package _global_
model:
  imitation:
    batch_size: 256
data:
  num_worlds: 384
  replay_size: 200000
