"""From the arguments of `fit` to a stage that is ready to train. Hydra composes, and LightningCLI validates."""
