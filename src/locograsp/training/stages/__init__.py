"""The LightningModules. `base`, `dagger`, `ppo` and `sac` hold the classes that a new stage derives from."""
