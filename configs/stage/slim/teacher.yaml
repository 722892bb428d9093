# @package _global_
defaults:
  - /_shared/slim_place@_global_
  - _self_

trainer:
  max_epochs: 120
model:
  sac:
    updates: 100
