# @package _global_
trainer:
  max_epochs: 10000
model:
  lr: 1.0e-3
  network:
    width: 128
    features: 1024
