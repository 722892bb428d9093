# @package _global_
# No noise on the arm or its mount, and no perturbation of the cube.
data:
  task:
    mount_shift: 0.0
    mount_turn: 0.0
    target_noise: 0.0
    nudge_share: 0.0
    knock_share: 0.0
