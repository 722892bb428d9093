"""Runs evaluation episodes and robustness tests. It knows tasks only through the registry."""
