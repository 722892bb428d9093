# @package _global_
# Published sizes and rewards (Table II, with the alive and gripper terms of the authors' release), without the additions of the default recipe.
trainer:
  max_epochs: 45000
model:
  lr: 2.0e-4
  controller:
    reference: false
    action_scale: 0.12 # the published 0.45 rad at 80 N m/rad, as torque at our 300
    gait_frequency: 2.0
    network:
      activation: elu
  ppo:
    epochs: 5
    minibatches: 4
    discount: 0.99
    entropy: 0.0
    kl_target: null
    critic_lr: 2.0e-4
    decay_from: 1.0
    noise: 1.0
    min_noise: 0.25
    critic_hidden: [128, 128, 128]
    critic_activation: elu
  adaptation:
    ramp: [0.067, 0.222]
    weight: 0.1
    always: false
    hand_over: null
data:
  num_worlds: 4096
  task:
    slow_share: 0.0
    free_crouch: 0.0
    rough_share: 0.5
    push_speed: 0.5
    bump_height: 0.1
    goals:
      floor_share: 0.0
    randomisation:
      friction: [0.3, 3.0]
      centre_of_mass: 0.15
      motor_strength: [0.7, 1.3]
    rewards:
      alive: 1.0
      gripper: 0.8
      speed: 1.0
      yaw_rate: 0.5
      air_time: 2.0
      default_pose: 1.0
      tilt_rate_cost: -0.05
      torque_cost: -2.0e-5
      target_rate_cost: -0.25
      collision_cost: -0.001
      vertical_speed_cost: -1.5
      height_cost: -5.0
      swing_force_cost: -0.2
      stance_speed_cost: -0.2
      speed_cost: 0.0
      yaw_rate_cost: 0.0
      gripper_cost: 0.0
      roll_cost: 0.0
      action_cost: 0.0
      action_rate_cost: 0.0
      foot_slip_cost: 0.0
