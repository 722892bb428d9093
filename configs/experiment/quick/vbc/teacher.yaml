# @package _global_
defaults:
  - /_shared/vbc_pick_plain@_global_
  - _self_

trainer:
  max_epochs: 170
model:
  warm_start:
    share: 0.42
    critic_share: 0.02
