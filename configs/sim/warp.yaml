# @package _global_
trainer:
  accelerator: gpu
data:
  sim:
    engine: warp
