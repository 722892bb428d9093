# @package _global_
trainer:
  max_epochs: 450
model:
  robot: go1_wx250s
  controller:
    joint_commands: true
    action_scale: 0.12
    gait_frequency: 3.0
    step_height: 0.06
    straddle: 0.02
    righting: 0.7
  ppo:
    discount: 0.985
    epochs: 3
    minibatches: 6
    kl_target: 0.02
    entropy: 0.001
    bfloat16: true
data:
  task:
    slow_share: 0.25
    # Harder than the protocol, where stumbles are too rare to learn from.
    rough_share: 0.6
    bump_height: 0.025
    push_speed: 0.7
    randomisation:
      payload: [0.0, 1.5]
      centre_of_mass: 0.055
    rewards:
      gripper: 0.0
      gripper_cost: 0.0
      drift_cost: -6.0
      pitch_cost: -1.5
      height_cost: -8.0
      torque_cost: -1.0e-4
