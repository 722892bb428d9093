# @package _global_
# Neither a reward nor the scripted expert specifies how to hold the arm while carrying.
model:
  script:
    retract: false
data:
  task:
    rewards:
      arm_retract_cost: 0.0
