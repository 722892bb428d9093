# @package _global_
# Disables the default recipe's extra scene randomization, and lowers its costs.
data:
  task:
    grip_friction: [0.8, 1.5]
    randomisation:
      friction: [0.4, 1.5]
      payload: [0.0, 15.0]
      harsh_share: 0.0
    variety: {heavy_share: 0.0, crowded_share: 0.0, legged_share: 0.0, rough_share: 0.0, wide_share: 0.0}
    rewards:
      toggle_cost: -0.01
      table_cost: -0.002
