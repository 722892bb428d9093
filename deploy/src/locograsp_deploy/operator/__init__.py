"""The operator page and the HTTP API that the Python client uses."""
