"""The `locograsp-deploy` command."""
