# @package _global_
# One network for all subtasks.
model:
  network:
    shared: true
