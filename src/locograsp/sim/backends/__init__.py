"""Implementations of the `Simulator` protocol. All but `cpu` need an optional dependency, and load on demand."""
