# @package _global_
trainer:
  max_epochs: 900
model:
  controller:
    ik:
      gain: 0.7
      orientation_weight: 0.15
data:
  task:
    rewards:
      gripper_cost: -5.0
