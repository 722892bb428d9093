# @package _global_
model:
  imitation:
    batch_size: 1024
data:
  num_worlds: 1536
  replay_size: 600000
