# @package _global_
defaults:
  - /_shared/vbc_pick_plain@_global_
  - _self_

trainer:
  max_epochs: 140
model:
  vision:
    far: 2.0
data:
  task:
    sight:
      hole_share: 0.0
