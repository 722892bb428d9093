# @package _global_
defaults:
  - /experiment/quick/vbc/student@_global_
  - _self_

model:
  base: stationary
