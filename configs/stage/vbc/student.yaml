# @package _global_
defaults:
  - /_shared/vbc_pick@_global_
  - _self_

trainer:
  max_epochs: 300
model:
  vision:
    far: 3.2
  imitation:
    updates: 120
data:
  horizon: 12
  task:
    sight:
      lost_share: 0.08
      hole_share: 0.1
      erase_share: 0.2
      blur_share: 0.1
      rotate_share: 0.1
