"""Simulated robots that speak the real wire protocols, with the packet formats of `locograsp_deploy.drivers`."""
