defaults:
  - _self_
  - stage: null
  - robot: null
  - sim: null
  - machine: null
  - experiment: null
  - optional _limits: ${sim}/${stage}

seed_everything: 1
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: 100 # for a stage without a file of its own
  # The run's own callbacks log, save and show progress.
  logger: false
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
  log_every_n_steps: 1
