"""The place task's scene: two cubes and two free baskets on the floor. The instruction names the first of each."""

from typing import NamedTuple

import mujoco

from locograsp.robots import Robot
from locograsp.robots.spec_builders import BOX, CYLINDER, CollisionGroup
from locograsp.sim.scene import PAD_SOLIMP, add_jaw_contact_sensors, build_grasping_scene


class PrimitiveShape(NamedTuple):
    """A MuJoCo geom type and its `size`, in m."""

    geom_type: mujoco.mjtGeom
    size: tuple[float, float, float]


# Each body's free joint has the body's name, and so does each cube's geom.
CUBE_BODIES = ("cube0", "cube1")
BASKET_BODIES = ("basket0", "basket1")
CUBE_MASS = 0.02  # kg
BASKET_MASS = 0.3  # kg
BASKET_HALF_WIDTH = 0.11  # m
BASKET_HEIGHT = 0.1  # m
BASKET_WALL_THICKNESS = 0.006  # m
# Training uses only the cube.
OBJECT_SHAPES = {
    "cube": PrimitiveShape(BOX, (0.015, 0.015, 0.015)),
    "cylinder": PrimitiveShape(CYLINDER, (0.015, 0.02, 0)),
    "bar": PrimitiveShape(BOX, (0.021, 0.011, 0.013)),
}

# Negative values give the stiffness and the damping directly. While the robot turns, a held cube creeps outwards at its
# centripetal acceleration divided by the damping: 5 mm/s with the pads' own `solref`, and 1.5 mm/s with this one,
# which is the least that a 5 ms step allows.
_CUBE_SOLREF = (-60_000, -1000)
_CUBE_FRICTION = (1, 0.005, 0)  # sliding, torsional (m) and rolling (m)
_BASKET_BOTTOM_MASS_FRACTION = 0.4
_BASKET_WALL_MASS_FRACTION = 0.15


def get_resting_height(shape: str) -> float:
    """Return the height of the center of an object of `shape` that stands on the floor, in m."""
    geom_type, size = OBJECT_SHAPES[shape]
    return size[2] if geom_type == BOX else size[1]


def _add_free_body(spec: mujoco.MjSpec, name: str) -> mujoco.MjsBody:
    body = spec.worldbody.add_body(name=name)
    body.add_freejoint(name=name)
    return body


def _add_cube(spec: mujoco.MjSpec, name: str, shape: PrimitiveShape, mass: float) -> None:
    _add_free_body(spec, name).add_geom(
        name=name,
        type=shape.geom_type,
        size=shape.size,
        mass=mass,
        friction=_CUBE_FRICTION,
        solimp=PAD_SOLIMP,
        solref=_CUBE_SOLREF,
        contype=CollisionGroup.WORLD,
        conaffinity=CollisionGroup.WORLD,
    )


def _add_basket_box(
    basket: mujoco.MjsBody, half_size: tuple[float, ...], pos: tuple[float, ...], mass_fraction: float
) -> None:
    basket.add_geom(
        type=BOX,
        size=half_size,
        pos=pos,
        mass=mass_fraction * BASKET_MASS,
        contype=CollisionGroup.WORLD,
        conaffinity=CollisionGroup.WORLD,
    )


def _add_basket(spec: mujoco.MjSpec, name: str) -> None:
    basket = _add_free_body(spec, name)
    half_thickness = BASKET_WALL_THICKNESS / 2
    bottom_half_size = (BASKET_HALF_WIDTH, BASKET_HALF_WIDTH, half_thickness)
    _add_basket_box(basket, bottom_half_size, (0, 0, half_thickness), _BASKET_BOTTOM_MASS_FRACTION)

    # The walls stand on the bottom panel, so that only that panel touches the floor.
    wall_half_height = (BASKET_HEIGHT - BASKET_WALL_THICKNESS) / 2
    wall_center_height = BASKET_WALL_THICKNESS + wall_half_height
    wall_distance = BASKET_HALF_WIDTH - half_thickness
    x_wall_half_size = (half_thickness, BASKET_HALF_WIDTH, wall_half_height)
    y_wall_half_size = (BASKET_HALF_WIDTH, half_thickness, wall_half_height)
    for offset in (-wall_distance, wall_distance):
        _add_basket_box(basket, x_wall_half_size, (offset, 0, wall_center_height), _BASKET_WALL_MASS_FRACTION)
        _add_basket_box(basket, y_wall_half_size, (0, offset, wall_center_height), _BASKET_WALL_MASS_FRACTION)


def build_place_scene(robot: Robot, shape: str = "cube", mass: float = CUBE_MASS) -> mujoco.MjSpec:
    """Return `robot` with the cubes and baskets, and sensors for the jaws' contacts with the first cube.

    Args:
        robot: The robot to simulate.
        shape: The key in `OBJECT_SHAPES` of the shape that both cubes take.
        mass: The mass of each cube, in kg.
    """
    spec = build_grasping_scene(robot)
    for name in CUBE_BODIES:
        _add_cube(spec, name, OBJECT_SHAPES[shape], mass)
    for name in BASKET_BODIES:
        _add_basket(spec, name)
    add_jaw_contact_sensors(spec, robot, CUBE_BODIES[0])
    return spec
