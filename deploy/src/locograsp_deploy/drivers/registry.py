"""Finds a driver class by its name in the deployment file."""

from importlib.metadata import EntryPoint, entry_points

from locograsp_deploy.drivers.base import Driver
from locograsp_deploy.errors import InputError, make_unknown_choice_error

ENTRY_POINT_GROUP = "locograsp_deploy.drivers"
# These are import paths, so that a robot needs only the libraries of its own drivers.
BUILT_IN_DRIVERS = {
    "b1": "locograsp_deploy.drivers.unitree:B1Driver",
    "go1": "locograsp_deploy.drivers.unitree:Go1Driver",
    "z1": "locograsp_deploy.drivers.z1:Z1Driver",
    "wx250s": "locograsp_deploy.drivers.widowx:WidowXDriver",
}


def load_driver(name: str) -> type[Driver]:
    """Return the built-in or installed driver class called `name`, or raise `InputError`."""
    if name in BUILT_IN_DRIVERS:
        return EntryPoint(name, BUILT_IN_DRIVERS[name], ENTRY_POINT_GROUP).load()
    installed_drivers = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed_drivers.names:
        raise make_unknown_choice_error("driver", name, installed_drivers.names.union(BUILT_IN_DRIVERS))
    driver_class = installed_drivers[name].load()
    if not (isinstance(driver_class, type) and issubclass(driver_class, Driver)):
        raise InputError(f"driver {name!r} is not a subclass of locograsp_deploy.drivers.Driver; fix its entry point")
    return driver_class
