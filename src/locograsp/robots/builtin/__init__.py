"""The built-in machines, one module each, and the robots that are composed of them."""
