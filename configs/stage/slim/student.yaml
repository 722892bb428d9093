# @package _global_
defaults:
  - /_shared/slim_place@_global_
  - _self_

trainer:
  max_epochs: 240
model:
  network:
    hidden: [384, 256, 256]
    noise: [0.05, 0.15]
  sac:
    temperature: 0.0 # the divergence from the teacher replaces the entropy
    discount: 0.98
    updates: 100
  distillation:
    swap_share: 0.6
data:
  horizon: 12
  task:
    tasks: 2 # without states after a drop, the student never leaves the basket
    randomisation: # Wider than the protocol, for real labs. The teacher handles these ranges without training on them.
      friction: [0.3, 1.5]
      payload: [0.0, 2.5]
      harsh_share: 0.35
