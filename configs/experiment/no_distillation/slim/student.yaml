# @package _global_
# Plain SAC. The teacher neither acts nor labels.
model:
  network:
    noise: [0.05, 0.6]
  sac:
    temperature: 1.0e-3
    target_noise: 0.2
  distillation:
    weight: 0.0
    teacher_share: 0.0
    hand_over: [0.0, 0.0]
