"""Writes the robot files that several test modules load."""

import shutil
from pathlib import Path

import yaml

from locograsp.robots import GO1_WX250S

EXAMPLE_PATH = Path(__file__).parents[2] / "examples/robots/go1_widowx.yaml"
# It has five joints, one of them off its link's origin and in a rotated frame, a revolute jaw, and an absent mesh.
ARM_MJCF = """<mujoco><compiler angle="radian"/><asset><mesh file="gone.stl"/></asset>
<default><joint range="-2 2" actuatorfrcrange="-8 8" armature="0.01"/>
<geom type="capsule" size="0.015" density="500"/></default>
<worldbody><body name="foot" pos="1 2 3"><inertial pos="0 0 0" mass="0.2" diaginertia="1e-4 1e-4 1e-4"/>
<geom type="mesh" mesh="gone" contype="0" conaffinity="0"/>
<body pos="0 0 0.04"><joint name="a" axis="0 0 1"/><geom fromto="0 0 0 0 0 0.04"/>
<body pos="0 0 0.07" euler="0 0 1.5707963"><joint name="b" axis="1 0 0" pos="0 0 -0.02"/><geom fromto="0 0 0 0 0 0.25"/>
<body pos="0 0 0.25" euler="0 0 -1.5707963"><joint name="c" axis="0 1 0"/><geom fromto="0 0 0 0.28 0 0"/>
<body pos="0.28 0 0"><joint name="d" axis="0 1 0"/><geom fromto="0 0 0 0.04 0 0"/>
<body name="palm" pos="0.04 0 0"><joint name="e" axis="1 0 0"/>
<geom type="box" size="0.05 0.005 0.01" pos="0.05 -0.005 0"/>
<site name="tip" pos="0.09 0 0"/>
<body pos="0.02 0 0"><joint name="jaw" axis="0 0 1" range="0 1"/>
<geom type="box" size="0.04 0.005 0.01" pos="0.04 0.005 0"/>
</body></body></body></body></body></body></body></worldbody></mujoco>"""


def write_robot_file(path, **section_changes):
    """Write the example robot file with these keys changed, and return its path. A value of None removes a key."""
    settings = yaml.safe_load(EXAMPLE_PATH.read_text())
    for name, changes in section_changes.items():
        section = settings[name] | changes
        settings[name] = {key: value for key, value in section.items() if value is not None}
    path.write_text(yaml.safe_dump(settings))
    return str(path)


def copy_vendor_models(reference_directory, directory):
    shutil.copytree(reference_directory / "robots", directory, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for path in directory.glob("**"):
        path.chmod(0o755)


def write_mjcf_robot(directory):
    """Write the Go1 and `ARM_MJCF` as MJCF files, and return the path of a robot file that names them."""
    legs = GO1_WX250S.legs.build_spec()
    legs.compiler.fusestatic = False
    (directory / "legs.xml").write_text(legs.to_xml())
    (directory / "arm.xml").write_text(ARM_MJCF)
    return write_robot_file(
        directory / "robot.yaml",
        legs={"model": "legs.xml", "speed": 20, "trunk_boxes": None},
        arm={"model": "arm.xml", "rest": [0, 0, 0, 0.3, 0], "stiffness": 40, "damping": 2, "torque": None, "speed": 3},
        gripper={
            "joint": "jaw",
            "open": 1,
            "closed": 0,
            "point": {"link": "palm", "pos": [0.09, 0, 0]},
            "stiffness": 2,
            "damping": 0.1,
            "speed": 3,
            "squeeze": 0.5,
            "armature": 0.005,
            "per_radian": None,
        },
        cameras={"head": None, "wrist": {"link": "palm", "pos": [0, 0, 0.1], "rpy": [0, 0.6, 0]}},
    )
