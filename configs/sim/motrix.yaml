# @package _global_
# See also _limits/motrix.
data:
  sim:
    engine: motrix
