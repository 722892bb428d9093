# @package _global_
defaults:
  - /_limits/isaacgym/vbc/teacher@_global_
