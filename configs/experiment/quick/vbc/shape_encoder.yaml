# @package _global_
# As by default.
