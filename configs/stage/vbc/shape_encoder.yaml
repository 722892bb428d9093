# @package _global_
trainer:
  max_epochs: 1500
