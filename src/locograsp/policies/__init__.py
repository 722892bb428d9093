"""Policies: one stateful interface, a typed config for each policy type, and the policy file."""
