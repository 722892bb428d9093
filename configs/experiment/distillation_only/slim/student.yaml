# @package _global_
model:
  distillation:
    alone: true
