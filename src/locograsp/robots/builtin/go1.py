"""The Unitree Go1. Masses, inertias, offsets and limits are from the vendor's URDF (unitree_ros d6f13aa).

The trunk's shape is the URDF's box, extended to its cameras. Where the SDK's joint limits are narrower, they apply.
"""

import mujoco

from locograsp.robots.builtin.unitree_legs import ACCENT_COLOR, UnitreeLegConfig, add_legs, make_leg_servos
from locograsp.robots.robot import FOOT_GEOMS, TRUNK, Quadruped
from locograsp.robots.spec_builders import (
    BOX,
    DARK_GRAY,
    LIGHT_GRAY,
    ORIGIN,
    CollisionGroup,
    Inertial,
    add_collision_geom,
    add_link,
    add_visual_geom,
    create_spec,
)

TRUNK_INERTIAL = Inertial(
    5.204,
    (0.0223, 0.002, -0.0005),
    (0.0168128557, 0.063009565, 0.0716547275, -0.0002296769, -0.0002945293, -4.18731e-5),
)
LEG = UnitreeLegConfig(
    hip_pos=(0.1881, 0.04675),
    thigh_offset=0.08,
    segment_length=0.213,
    rotor_offsets=(0.11215, -0.00015, -0.03235),
    inertials={
        "hip": Inertial(
            0.591,
            (-0.005657, -0.008752, -0.000102),
            (0.000334008405, 0.000619101213, 0.00040057614, -1.0826066e-5, 1.290732e-6, 1.643194e-6),
        ),
        "thigh": Inertial(
            0.92,
            (-0.003342, -0.018054, -0.033451),
            (0.004431760472, 0.004485671726, 0.000740309489, 5.7496807e-5, -0.000218457134, 0.000572001265),
        ),
        "calf": Inertial(
            0.135862,
            (0.006197, 0.001408, -0.116695),
            (0.001088793059, 0.001100428748, 2.4787446e-5, -2.55679e-7, 7.117814e-6, 2.077264e-6),
        ),
        "foot": Inertial(0.06, (0, 0, 0), (9.6e-6, 9.6e-6, 9.6e-6, 0, 0, 0)),
        "hip_rotor": Inertial(0.089, (0, 0, 0), (0.000111842, 5.9647e-5, 5.9647e-5, 0, 0, 0)),
        "leg_rotor": Inertial(0.089, (0, 0, 0), (5.9647e-5, 0.000111842, 5.9647e-5, 0, 0, 0)),
    },
    joint_limits=((-0.863, 0.863), (-0.663, 2.966), (-2.721, -0.888)),
    max_torques=(23.7, 23.7, 35.55),
    max_speeds=(30.1, 30.1, 20.06),
    armature=0.005,  # estimated from the rotors' inertia and a gear ratio near 6.3
    link_radii=(0.044, 0.017, 0.009),
    foot_radius=0.02,
)


def build_go1_spec() -> mujoco.MjSpec:
    """Return a new spec of the Go1, without actuators."""
    spec = create_spec()
    trunk = add_link(spec.worldbody, TRUNK, ORIGIN, TRUNK_INERTIAL)
    trunk.add_freejoint(name=TRUNK)
    # The first box is the body between the legs, and the second runs from the head to the tail.
    add_collision_geom(trunk, BOX, (0.135, 0.083, 0.057), LIGHT_GRAY, contype=CollisionGroup.TRUNK)
    add_collision_geom(trunk, BOX, (0.26, 0.047, 0.0565), DARK_GRAY, pos=(0.02, 0, 0), contype=CollisionGroup.TRUNK)
    add_visual_geom(trunk, BOX, (0.001, 0.03, 0.007), ACCENT_COLOR, pos=(0.28, 0, 0.017))
    add_legs(trunk, LEG)
    return spec


GO1 = Quadruped(
    name="go1",
    build_spec=build_go1_spec,
    # The gains were tuned in this project.
    servos=make_leg_servos(LEG, default_joint_pos=(0.0, 1.0, -2.0), stiffness=60.0, damping=1.5),
    feet=FOOT_GEOMS,
    standing_height=0.25,  # From a height of 0.32 m, the arm cannot reach the floor in front of the head.
)
