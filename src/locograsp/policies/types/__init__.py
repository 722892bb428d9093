"""The built-in policy types. `policies.registry` maps the type id in a policy file to one of them."""
