# @package _global_
# VBC's training techniques, shared by the teacher and the student.
data:
  sim:
    timestep: 0.005 # at 10 ms, grasps slip that hold in evaluation
  task:
    control_ratio: [4, 6]
    relocation_share: 0.1
    delay_from: 0.02
    early_speed: 1.5
    early_speed_until: 0.12
    slowing_from: 0.5
    # The domain randomization is wider than the protocol's, for real labs.
    grip_friction: [0.6, 1.5]
    randomisation:
      friction: [0.3, 1.5]
      payload: [0.0, 20.0]
      harsh_share: 0.3
    variety:
      heavy_share: 0.15
      crowded_share: 0.15
      legged_share: 0.3
      rough_share: 0.15
      wide_share: 0.3
    rewards:
      toggle_cost: -0.03
      table_cost: -0.015
