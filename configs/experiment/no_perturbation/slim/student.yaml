# @package _global_
defaults:
  - /experiment/no_perturbation/slim/teacher@_global_
