"""Drivers for legs and arms. Another package adds one with an entry point in the group `locograsp_deploy.drivers`."""

from locograsp_deploy.common.remote import Remote
from locograsp_deploy.drivers.base import Corrupt, Drive, Driver, Reading
from locograsp_deploy.drivers.registry import load_driver

__all__ = ["Corrupt", "Drive", "Driver", "Reading", "Remote", "load_driver"]
