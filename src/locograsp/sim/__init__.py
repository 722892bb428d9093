"""Batched physics: the `Simulator` protocol, the choice of engine, its backends and the scenes that tasks extend."""
