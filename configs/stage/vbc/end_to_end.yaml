# @package _global_
# One policy at 50 Hz, so the goal's steps are a fifth of the teacher's. The rewards are the published ones.
defaults:
  - /_shared/vbc_pick@_global_
  - /_shared/vbc_pick_paper@_global_
  - _self_

trainer:
  max_epochs: 400
model:
  commander:
    position_step: 0.006
    angle_step: 0.02
    max_speed: 0.0
    max_yaw_rate: 0.0
  ppo:
    epochs: 2
    discount: 0.995
    noise: 0.5
    critic_hidden: [256, 128]
data:
  num_worlds: 256
  task:
    control_ratio: [1, 1]
    relocation_share: 0.0
