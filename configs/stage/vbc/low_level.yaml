# @package _global_
trainer:
  max_epochs: 1500
model:
  controller:
    ik:
      gain: 0.9
      orientation_weight: 0.08
  ppo:
    discount: 0.985
    epochs: 3
    minibatches: 6
    kl_target: 0.02
    entropy: 0.002
    bfloat16: true
data:
  horizon: 12
  task:
    slow_share: 0.2
    rewards:
      gripper_cost: -12.0
    goals:
      floor_share: 0.15
    # Harder than the protocol, where stumbles are too rare to learn from.
    rough_share: 0.7
    bump_height: 0.055
    push_speed: 0.7
    randomisation:
      centre_of_mass: 0.065
