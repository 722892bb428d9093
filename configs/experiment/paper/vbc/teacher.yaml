# @package _global_
defaults:
  - /_shared/vbc_pick_paper@_global_
  - _self_

trainer:
  max_epochs: 2500
model:
  lr: 5.0e-4
  network:
    shape_hidden: [512, 128]
    hidden: [512, 256, 128]
    activation: elu
  commander:
    position_step: 0.02
    angle_step: 0.06
    max_speed: 0.22
    dead_zone: 0.6
  ppo:
    epochs: 5
    minibatches: 6
    discount: 0.99
    gae_lambda: 0.95
    kl_target: 0.008
    critic_lr: 5.0e-4
    decay_from: 1.0
    noise: 1.0
    critic_hidden: [512, 256, 128]
    critic_activation: elu
  warm_start:
    share: 0.0
data:
  num_worlds: 10240
