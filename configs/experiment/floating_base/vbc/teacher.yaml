# @package _global_
# A level trunk, 0.4-0.55 m up, that follows its velocity command exactly.
defaults:
  - /experiment/quick/vbc/teacher@_global_
  - _self_

model:
  commander:
    base: floating
