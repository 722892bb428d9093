"""Training: algorithms, the stages that apply them to tasks, and the runs and pipelines that execute stages."""
