"""Schemas, constants and file utilities. The training package shares some of them with the runtime."""
