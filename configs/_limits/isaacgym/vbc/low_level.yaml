# @package _global_
# What the engine lacks.
data:
  task:
    rough_share: 0.0
