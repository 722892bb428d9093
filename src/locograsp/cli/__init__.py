"""The `locograsp` command, which only parses arguments and prints results."""
