# @package _global_
# The stage is the baseline.
