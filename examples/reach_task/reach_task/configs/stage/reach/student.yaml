# @package _global_
compile: false # The run is shorter than compiling would be.
bfloat16: false
videos: 0
trainer:
  max_epochs: 24
model:
  imitation:
    updates: 50
    batch_size: 960
data:
  num_worlds: 32
  horizon: 30 # One whole episode, so that gradients reach back to the cue.
