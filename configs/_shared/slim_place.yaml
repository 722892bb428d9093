# @package _global_
# SLIM's perturbations, shared by the teacher and the student. All else is as in the evaluation protocol.
data:
  horizon: 16
  sim:
    timestep: 0.005
  task:
    time_limit: 45.0 # stuck episodes give few useful samples
    grip_friction: [0.8, 1.5]
    mount_shift: 0.008
    mount_turn: 0.03
    target_noise: 0.004
    nudge_share: 0.3
    knock_share: 0.15
