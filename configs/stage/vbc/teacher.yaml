# @package _global_
defaults:
  - /_shared/vbc_pick@_global_
  - _self_

trainer:
  max_epochs: 320
model:
  warm_start:
    share: 0.28
    critic_share: 0.015
    imitation:
      updates: 150
  ppo:
    discount: 0.985
    gae_lambda: 0.9
    kl_target: 0.02
    minibatches: 6
    critic_lr: 5.0e-4
    critic_hidden: [256, 128]
    noise: 0.2
    min_noise: 0.08
data:
  horizon: 16
