# @package _global_
# See also _limits/isaacgym.
data:
  sim:
    engine: isaacgym
