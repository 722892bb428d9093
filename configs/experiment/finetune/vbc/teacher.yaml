# @package _global_
# From the shipped teacher, or --model.init. A policy file has no critic, so a new one learns first.
trainer:
  max_epochs: 60
model:
  init: vbc/teacher
  warm_start:
    share: 0.0
    critic_share: 0.15
  ppo:
    noise: 0.15
data:
  num_objects: 256
  task:
    delay_from: 0.0
    early_speed: 1.0
    slowing_from: 0.0
