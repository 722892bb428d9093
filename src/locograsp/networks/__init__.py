"""Trainable modules: actors, critics and encoders. Their input and output sizes are constructor arguments."""
