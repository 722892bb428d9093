# @package _global_
# The robot of a low level. Later stages take it from the low level that they build on.
model:
  robot: go1_wx250s
