# @package _global_
defaults:
  - /_limits/motrix/vbc/teacher@_global_
