# @package _global_
# From the shipped student, or --model.init, under your latest teacher.
trainer:
  max_epochs: 40
model:
  init: vbc/student
  lr: 2.0e-4
  imitation:
    expert_drives: [0.0, 0.0]
data:
  num_objects: 256
  task:
    delay_from: 0.0
    early_speed: 1.0
    slowing_from: 0.0
