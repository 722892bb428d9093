"""The Unitree B1. Masses, inertias, offsets and limits are from the vendor's URDF (unitree_ros d6f13aa).

The URDF's shapes are meshes, so the primitives here are estimates. The trunk extends to the URDF's camera positions.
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
    29.45,
    (0.008987, 0.002243, 0.003013),
    (0.183142146, 0.756327752, 0.783777558, -0.001379002, -0.027956055, 0.000193774),
)
HIP_INERTIAL = Inertial(
    2.15, (-0.020298, 0.009758, 0.000109), (0.00406608, 0.008775259, 0.006060348, -0.000288071, -4.371e-6, 1.811e-6)
)
THIGH_INERTIAL = Inertial(
    4.3,
    (-0.000235, -0.028704, -0.054169),
    (0.044459086, 0.046023457, 0.008696078, 0.000128738, -0.002343913, 0.006032996),
)
CALF_INERTIAL = Inertial(
    1.05, (0.005237, 0, -0.202805), (0.015011003, 0.015159462, 0.000375749, 5.2e-8, 0.000250042, 4.61e-7)
)
FOOT_INERTIAL = Inertial(0.05, (0, 0, 0), (3.2e-5, 3.2e-5, 3.2e-5, 0, 0, 0))
HIP_ROTOR_INERTIAL = Inertial(0.199, (0, 0, 0), (0.00039249, 0.000219397, 0.000219397, 0, 0, 0))
LEG_ROTOR_INERTIAL = Inertial(0.266, (0, 0, 0), (0.000485657, 0.00091885, 0.000485657, 0, 0, 0))
LEG = UnitreeLegConfig(
    hip_pos=(0.3455, 0.072),
    thigh_offset=0.12675,
    segment_length=0.35,
    rotor_offsets=(0.1955, 0.00935, -0.0519),
    inertials={
        "hip": HIP_INERTIAL,
        "thigh": THIGH_INERTIAL,
        "calf": CALF_INERTIAL,
        "foot": FOOT_INERTIAL,
        "hip_rotor": HIP_ROTOR_INERTIAL,
        "leg_rotor": LEG_ROTOR_INERTIAL,
    },
    joint_limits=((-0.75, 0.75), (-1.0, 3.5), (-2.6, -0.6)),
    max_torques=(91.0035, 93.33, 140),
    max_speeds=(19.69, 23.32, 15.55),
    armature=0.05,  # estimated from the rotors' inertia and a gear ratio near 9
    link_radii=(0.07, 0.04, 0.022),
    foot_radius=0.04,
)


def build_b1_spec() -> mujoco.MjSpec:
    """Return a new spec of the B1, without actuators."""
    spec = create_spec()
    trunk = add_link(spec.worldbody, TRUNK, ORIGIN, TRUNK_INERTIAL)
    trunk.add_freejoint(name=TRUNK)
    # The first box is the body between the legs, and the second runs from the head to the tail.
    add_collision_geom(trunk, BOX, (0.27, 0.137, 0.0855), LIGHT_GRAY, pos=(0, 0, 0.0045), contype=CollisionGroup.TRUNK)
    add_collision_geom(
        trunk, BOX, (0.474, 0.095, 0.085), DARK_GRAY, pos=(0.015, 0, 0.004), contype=CollisionGroup.TRUNK
    )
    add_visual_geom(trunk, BOX, (0.002, 0.06, 0.012), ACCENT_COLOR, pos=(0.489, 0, 0.03))
    add_legs(trunk, LEG)
    return spec


B1 = Quadruped(
    name="b1",
    build_spec=build_b1_spec,
    # The gains are not VBC's: at its 80 N m/rad, the knees deflect by 0.45 rad under the robot's own weight.
    servos=make_leg_servos(LEG, default_joint_pos=(0.0, 0.76, -1.52), stiffness=300.0, damping=8.0),
    feet=FOOT_GEOMS,
    standing_height=0.55,
)
