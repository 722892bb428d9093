# @package _global_
# Published rewards (Table III, with the signs of the authors' release), curricula and randomization.
defaults:
  - /_shared/vbc_pick_plain@_global_
  - _self_

data:
  horizon: 24
  task:
    control_ratio: [7, 8]
    delay_from: 0.25
    early_speed: 2.0
    early_speed_until: 0.75
    slowing_from: 0.5
    randomisation:
      centre_of_mass: 0.1
      motor_strength: [0.7, 1.3]
    rewards:
      approach: 0.5
      progress: 1.0
      completion: 3.5
      arm_acceleration_cost: -0.001
      slowing: 1.0
      action_rate_cost: -0.001
      gripper_aim: 0.01
      base_aim: 0.25
      base_approach: 0.01
      failure_cost: 0.0
      toggle_cost: 0.0
      table_cost: 0.0
      view_cost: 0.0
