"""The generator of each category's shapes.

A generator takes the sizes that were sampled from data/shape_families.yaml, and a random number generator. It returns
the points of each convex piece, `(points, 3)`, in m, with z up as the object rests. The literal factors are the
proportions of a shape. The order of the random draws determines the seeded objects.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from locograsp.robots.spec_builders import ORIGIN, Vector

Pieces = list[np.ndarray]
Sizes = Mapping[str, float]

UNIT_CUBE_VERTICES = np.array(list(product((-0.5, 0.5), repeat=3)))
SWAP_X_AND_Z = [2, 1, 0]
MOVE_Z_TO_X = [2, 0, 1]
RING_SIDE_COUNT = 12
ROD_SIDE_COUNT = 8
VESSEL_BASE_THICKNESS = 0.006  # m
BULGE_HEIGHT_FRACTION = 0.45

BALL_LATITUDES = np.radians((-68, -40, -13, 13, 40, 68))
LONG_BOX_POSE_PROBABILITIES = (0.5, 0.3, 0.2)  # on its end, on its narrow side, on its broad side
MAX_FLAT_BOX_WIDTH = 0.08  # m
OVAL_BOTTLE_PROBABILITY = 0.6
LYING_BOTTLE_PROBABILITY = 0.15
CUP_SIDE_COUNT = 10
CUP_HANDLE_PROBABILITY = 0.7
HANDLE_WIDTH = 0.012  # m
HANDLE_THICKNESS = 0.007  # m
BOWL_BULGE_RANGE = (0.1, 0.35)
BOWL_BULGE_PROBABILITY = 0.6
BARREL_OVERHANG_RANGE = (0.25, 0.4)  # behind a drill's grip, as a fraction of its length
BATTERY_HEIGHT = 0.04  # m
MAX_TOOL_HANDLE_THICKNESS = 0.04  # m
TOOL_SHAFT_THICKNESS = 0.01  # m
PLATE_BASE_THICKNESS = 0.01  # m
BIN_SIDE_COUNTS = (4, 8)
RANDOM_HULL_POINT_COUNT = 30


def _make_box(size: Vector, center: Vector = ORIGIN) -> np.ndarray:
    return UNIT_CUBE_VERTICES * size + center


def _make_ring(radius: float, z: float, side_count: int = RING_SIDE_COUNT) -> np.ndarray:
    """Return a horizontal regular polygon. It is rotated by half a side, so that a prism can lie on a flat face."""
    angles = (np.arange(side_count) + 0.5) * 2 * np.pi / side_count
    return np.stack((radius * np.cos(angles), radius * np.sin(angles), np.full(side_count, z)), -1)


def _revolve_profile(*profile: tuple[float, float]) -> np.ndarray:
    """Return a solid of revolution about z. Each point of `profile` is a radius and a height."""
    return np.concatenate([_make_ring(radius, z) for radius, z in profile])


def _make_rod(start: np.ndarray, end: np.ndarray, thickness: float) -> np.ndarray:
    """Return a prism between two points at the same height."""
    direction = (end - start) / np.linalg.norm(end - start)
    section_axes = np.array([(-direction[1], direction[0], 0), (0, 0, 1)])
    section = _make_ring(thickness / 2, 0, ROD_SIDE_COUNT)[:, :2] @ section_axes
    return np.concatenate((start + section, end + section))


def _make_vessel(sizes: Sizes, side_count: int, bulge: float = 0) -> Pieces:
    """Return a disc and the segments of a wall on it. A `bulge` above 0 bends the wall outwards, in two tiers."""
    rim_radius = sizes["diameter"] / 2
    base_radius = sizes["foot"] * sizes["diameter"] / 2
    profile = [(base_radius, VESSEL_BASE_THICKNESS / 2), (rim_radius, sizes["height"])]
    if bulge:
        bulge_radius = base_radius + (BULGE_HEIGHT_FRACTION + bulge) * (rim_radius - base_radius)
        profile.insert(1, (bulge_radius, BULGE_HEIGHT_FRACTION * sizes["height"]))

    pieces = [np.concatenate([_make_ring(base_radius, z, side_count) for z in (0, VESSEL_BASE_THICKNESS)])]
    for tier in pairwise(profile):
        rings = []
        for radius, z in tier:
            rings.append(_make_ring(radius, z, side_count))
            rings.append(_make_ring(radius - sizes["wall"], z, side_count))
        tier_vertices = np.stack(rings)
        for side in range(side_count):
            next_side = (side + 1) % side_count
            pieces.append(tier_vertices[:, [side, next_side]].reshape(-1, 3))
    return pieces


def _generate_ball(sizes: Sizes, rng: Generator) -> Pieces:
    unit_ball = _revolve_profile(*zip(np.cos(BALL_LATITUDES), np.sin(BALL_LATITUDES), strict=True))
    return [unit_ball * (sizes["stretch"], 1, 1) * sizes["diameter"] / 2]


def _generate_long_box(sizes: Sizes, rng: Generator) -> Pieces:
    length = sizes["length"]
    width = sizes["width"]
    thickness = sizes["thickness"]
    extents_by_pose = [
        (width, thickness, length),
        (length, thickness, width),
        (length, min(width, MAX_FLAT_BOX_WIDTH), thickness),
    ]
    pose_index = rng.choice(len(extents_by_pose), p=LONG_BOX_POSE_PROBABILITIES)
    return [_make_box(extents_by_pose[pose_index])]


def _generate_square_box(sizes: Sizes, rng: Generator) -> Pieces:
    return [_make_box((sizes["side"] * sizes["stretch"], sizes["side"], sizes["height"]))]


def _generate_bottle(sizes: Sizes, rng: Generator) -> Pieces:
    radius = sizes["thickness"] / 2
    neck_radius = radius * sizes["neck_width"]
    neck_z = sizes["height"] * (1 - sizes["neck_length"])
    body = _revolve_profile((radius, 0), (radius, 0.85 * neck_z), (neck_radius, neck_z))
    neck = _revolve_profile((neck_radius, neck_z), (neck_radius, sizes["height"]))
    if rng.random() < OVAL_BOTTLE_PROBABILITY:
        body = body * (sizes["stretch"], 1, 1)
    if rng.random() < LYING_BOTTLE_PROBABILITY:
        return [body[:, MOVE_Z_TO_X], neck[:, MOVE_Z_TO_X]]
    return [body, neck]


def _make_cup_handle(sizes: Sizes) -> Pieces:
    """Return two horizontal bars, and the vertical bar that joins them."""
    wall_x = (0.45 + 0.55 * sizes["foot"]) * sizes["diameter"] / 2 - sizes["wall"]
    length = sizes["handle"]
    height = sizes["height"]
    bar_size = (length, HANDLE_WIDTH, HANDLE_THICKNESS)
    bar_x = wall_x + length / 2 + 0.003
    return [
        _make_box(bar_size, (bar_x, 0, 0.3 * height)),
        _make_box(bar_size, (bar_x, 0, 0.85 * height)),
        _make_box((HANDLE_THICKNESS, HANDLE_WIDTH, 0.55 * height), (wall_x + length, 0, 0.575 * height)),
    ]


def _generate_cup(sizes: Sizes, rng: Generator) -> Pieces:
    pieces = _make_vessel(sizes, CUP_SIDE_COUNT)
    if rng.random() < CUP_HANDLE_PROBABILITY:
        pieces += _make_cup_handle(sizes)
    return pieces


def _generate_bowl(sizes: Sizes, rng: Generator) -> Pieces:
    bulge = rng.uniform(*BOWL_BULGE_RANGE)
    if rng.random() >= BOWL_BULGE_PROBABILITY:
        bulge = 0
    return [piece * (sizes["stretch"], 1, 1) for piece in _make_vessel(sizes, RING_SIDE_COUNT, bulge)]


def _generate_drill(sizes: Sizes, rng: Generator) -> Pieces:
    radius = sizes["barrel"] / 2
    rear_x = -rng.uniform(*BARREL_OVERHANG_RANGE) * sizes["length"]
    chuck_x = rear_x + 0.7 * sizes["length"]
    barrel = _revolve_profile((0.8 * radius, rear_x), (radius, rear_x + 0.02), (radius, chuck_x))
    chuck = _revolve_profile((0.7 * radius, chuck_x), (0.4 * radius, rear_x + sizes["length"]))
    barrel_offset = (0, 0, sizes["height"] - radius)
    battery = _make_box((1.6 * sizes["battery"], sizes["battery"], BATTERY_HEIGHT), (0.01, 0, BATTERY_HEIGHT / 2))
    grip_radius = sizes["grip"] / 2
    grip = _revolve_profile((grip_radius, BATTERY_HEIGHT), (grip_radius, sizes["height"] - sizes["barrel"]))
    return [
        battery,
        grip * (1.25, 1, 1),
        barrel[:, SWAP_X_AND_Z] + barrel_offset,
        chuck[:, SWAP_X_AND_Z] + barrel_offset,
    ]


def _generate_bent_bar(sizes: Sizes, rng: Generator) -> Pieces:
    angles = np.linspace(-sizes["bend"], sizes["bend"], 4)
    unit_arc = np.stack((np.sin(angles), np.cos(angles), np.zeros_like(angles)), -1)
    centerline = unit_arc * sizes["length"] / (2 * sizes["bend"])
    return [_make_rod(start, end, sizes["thickness"]) for start, end in pairwise(centerline)]


def _generate_hand_tool(sizes: Sizes, rng: Generator) -> Pieces:
    handle_start, shaft_start, tip = np.outer((0, 0.55, 1), (sizes["length"], 0, 0))
    handle = _make_rod(handle_start, shaft_start, min(sizes["thickness"], MAX_TOOL_HANDLE_THICKNESS))
    return [handle, _make_rod(shaft_start, tip, TOOL_SHAFT_THICKNESS)]


def _generate_upright_plate(sizes: Sizes, rng: Generator) -> Pieces:
    length = sizes["length"]
    thickness = sizes["thickness"]
    plate = _make_box((0.7 * length, thickness * sizes["bend"], 0.6 * length), (0, 0, 0.3 * length))
    base = _make_box((0.7 * length, 2 * thickness, PLATE_BASE_THICKNESS), (0, 0, PLATE_BASE_THICKNESS / 2))
    return [plate, base]


def _generate_open_bin(sizes: Sizes, rng: Generator) -> Pieces:
    vessel_sizes = {
        "diameter": 0.08 + sizes["length"] / 2,
        "height": 0.9 * sizes["length"] * sizes["bend"] + 0.03,
        "foot": 0.85,
        "wall": 0.005,
    }
    return _make_vessel(vessel_sizes, side_count=int(rng.choice(BIN_SIDE_COUNTS)))


def _generate_random_hull(sizes: Sizes, rng: Generator) -> Pieces:
    thickness = sizes["thickness"]
    extents = (0.6 * sizes["length"], 1.4 * thickness, 1.6 * thickness)
    points = rng.uniform(-0.5, 0.5, (RANDOM_HULL_POINT_COUNT, 3)) * extents
    points[:, 2] = points[:, 2].clip(-0.45 * thickness)  # This flattens the underside.
    return [points]


def _generate_other(sizes: Sizes, rng: Generator) -> Pieces:
    generators = (
        _generate_bent_bar,
        _generate_hand_tool,
        _generate_upright_plate,
        _generate_open_bin,
        _generate_random_hull,
    )
    generate_pieces = generators[rng.integers(len(generators))]
    return generate_pieces(sizes, rng)


SHAPE_GENERATORS: dict[str, Callable[[Sizes, Generator], Pieces]] = {
    "ball": _generate_ball,
    "long_box": _generate_long_box,
    "square_box": _generate_square_box,
    "bottle": _generate_bottle,
    "cup": _generate_cup,
    "bowl": _generate_bowl,
    "drill": _generate_drill,
    "other": _generate_other,
}
