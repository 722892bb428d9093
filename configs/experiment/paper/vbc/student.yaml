# @package _global_
defaults:
  - /_shared/vbc_pick_paper@_global_
  - _self_

trainer:
  max_epochs: 2500
model:
  lr: 5.0e-5
  noise: 0.0
  label_limit: 1.0e+9
  vision:
    frames: 4
    far: 2.0
    pooling: 1
    geometry: false
  network:
    convolutions: [[32, 5, 2], [64, 3, 1]]
    image_features: 64
    hidden: [64, 64]
    activation: elu
  imitation:
    updates: 15
    batch_size: 1920
    expert_drives: [0.133, 0.133]
    decay_from: 1.0
data:
  num_worlds: 240
  replay_size: 0 # only the latest rollout
  task:
    delay_from: 0.0
    early_speed: 1.0
    sight:
      hole_share: 0.0
      erase_share: 0.4
      blur_share: 1.0
      rotate_share: 1.0
