"""Importing URDF and MJCF models with the irregularities that vendors' files have."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
import yaml

from locograsp.errors import InputError
from locograsp.robots.description import parse_robot_description
from locograsp.robots.dimensions import measure_robot
from locograsp.robots.model_import import find_mesh, import_model
from locograsp.robots.robot_file import load_robot_file

FINGER_SIZE = np.array((0.05, 0.01, 0.02))
# Each finger is 10 mm thick, and its centre moves from 6 to 40 mm off the gripper's axis.
EXPECTED_SPAN = (0.002, 0.07)
EXPECTED_MASS = 6 + 12 * 0.5 + 5 * 0.2 + 2 * 0.02
EXPECTED_HEIGHT = 0.02 + 2 * 0.2 * np.cos(0.8)


def create_link(name, mass, geometry='<box size="0.02 0.02 0.02"/>', position="0 0 0"):
    return f"""<link name="{name}">
        <inertial><mass value="{mass}"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
        <collision><origin xyz="{position}"/><geometry>{geometry}</geometry></collision></link>"""


def create_joint(parent, child, position="0 0 0", axis="0 1 0", joint_type="revolute", limits=(-3, 3), rpy="0 0 0"):
    return f"""<joint name="{child}_joint" type="{joint_type}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{position}" rpy="{rpy}"/><axis xyz="{axis}"/>
        <limit lower="{limits[0]}" upper="{limits[1]}" effort="20" velocity="4"/></joint>"""


def create_quadruped_urdf():
    elements = [create_link("torso", 6, '<box size="0.4 0.1 0.1"/>')]
    for leg, position in enumerate(("0.2 0.1 0", "0.2 -0.1 0", "-0.2 0.1 0", "-0.2 -0.1 0")):
        elements += [
            create_link(f"hip{leg}", 0.5),
            create_joint("torso", f"hip{leg}", position, "1 0 0"),
            create_link(f"thigh{leg}", 0.5),
            create_joint(f"hip{leg}", f"thigh{leg}"),
            create_link(f"calf{leg}", 0.5, '<sphere radius="0.02"/>', "0 0 -0.2"),
            create_joint(f"thigh{leg}", f"calf{leg}", "0 0 -0.2"),
        ]
    return ElementTree.fromstring(f'<robot name="quadruped">{"".join(elements)}</robot>')


def create_arm_urdf():
    elements = [create_link("link0", 0.2)]
    for index in range(1, 5):
        elements += [create_link(f"link{index}", 0.2), create_joint(f"link{index - 1}", f"link{index}", "0.1 0 0.05")]
    for finger, limits in (("left", (0.006, 0.04)), ("right", (-0.04, -0.006))):
        elements += [
            create_link(finger, 0.02, '<box size="0.05 0.01 0.02"/>'),
            create_joint("link4", finger, "0.05 0 0", joint_type="prismatic", limits=limits),
        ]
    return ElementTree.fromstring(f'<robot name="arm">{"".join(elements)}</robot>')


class RobotFiles:
    """A valid robot, which a test modifies and then loads."""

    def __init__(self, directory):
        self.directory = directory
        self.legs = create_quadruped_urdf()
        self.arm = create_arm_urdf()
        self.gripper = {"joint": "left_joint", "open": 0.04, "closed": 0.006, "stiffness": 400, "damping": 20}
        self.set_mimic("right", "left_joint", -1)

    def remove_child(self, model, name, tag):
        parent = model.find(f"*[@name='{name}']")
        for child in parent.findall(tag):
            parent.remove(child)

    def set_mimic(self, finger, leader, multiplier, offset=0):
        self.remove_child(self.arm, f"{finger}_joint", "mimic")
        joint = self.arm.find(f"joint[@name='{finger}_joint']")
        ElementTree.SubElement(joint, "mimic", joint=leader, multiplier=str(multiplier), offset=str(offset))

    def set_finger_mesh(self, filename, **attributes):
        for finger in ("left", "right"):
            geometry = self.arm.find(f"link[@name='{finger}']/collision/geometry")
            geometry.clear()
            ElementTree.SubElement(geometry, "mesh", filename=filename, **attributes)

    def append_elements(self, model, *elements):
        model.extend([ElementTree.fromstring(element) for element in elements])

    def load_robot(self):
        actuators = {"stiffness": 50, "damping": 1}
        settings = {
            "name": "test",
            "legs": {"name": "legs", "model": "legs.urdf", "rest": [0, 0.8, -1.6], **actuators},
            "arm": {"name": "arm", "model": "arm.urdf", "rest": [0] * 4, "mount": [0, 0, 0.06], **actuators},
            "gripper": {"point": {"link": "link4", "pos": [0.06, 0, 0]}, **self.gripper},
            "cameras": {"wrist": {"link": "link4"}},
        }
        ElementTree.ElementTree(self.legs).write(self.directory / "legs.urdf")
        ElementTree.ElementTree(self.arm).write(self.directory / "arm.urdf")
        (self.directory / "robot.yaml").write_text(yaml.safe_dump(settings))
        robot, links_without_meshes = load_robot_file(self.directory / "robot.yaml")
        assert links_without_meshes == []
        return robot


@pytest.fixture
def files(tmp_path):
    return RobotFiles(tmp_path)


def assert_expected_dimensions(robot):
    assert robot.legs.standing_height == pytest.approx(EXPECTED_HEIGHT, abs=1e-4)
    assert measure_robot(robot).mass == pytest.approx(EXPECTED_MASS)
    assert measure_robot(robot).jaw_span == pytest.approx(EXPECTED_SPAN, abs=1e-4)
    assert np.ptp(measure_robot(robot).trunk_bounds_h, axis=0) == pytest.approx((0.4, 0.1, 0.1))


def test_unmodified_robot_has_hand_computed_dimensions(files):
    assert_expected_dimensions(files.load_robot())


@pytest.mark.parametrize("joint_type", ["fixed", "floating"])
@pytest.mark.parametrize("position", ["0 0 0.3", "0.05 0 0.04"])
@pytest.mark.parametrize("footprint", ['<link name="footprint"/>', create_link("footprint", 0.001)], ids=["0", "1g"])
def test_massless_links_above_trunk_have_no_effect(files, footprint, position, joint_type):
    files.append_elements(
        files.legs, '<link name="odom"/>', footprint, create_joint("odom", "footprint", joint_type="fixed")
    )
    files.append_elements(files.legs, create_joint("footprint", "torso", position, joint_type=joint_type, rpy="0 0 1"))
    assert_expected_dimensions(files.load_robot())


def test_trunk_origin_far_below_hips_is_refused(files):
    for leg in range(4):
        origin = files.legs.find(f"joint[@name='hip{leg}_joint']/origin")
        origin.set("xyz", origin.get("xyz") + ".3")
    with pytest.raises(InputError, match=r"z = 0\.3 m in the trunk link torso"):
        files.load_robot()


@pytest.mark.parametrize(("model", "link"), [("legs", "torso"), ("legs", "thigh2"), ("arm", "link2"), ("arm", "left")])
def test_massless_link_is_refused_by_name(files, model, link):
    files.remove_child(getattr(files, model), link, "inertial")
    with pytest.raises(InputError, match=f"link {link} has (no mass|0.00 kg)"):
        files.load_robot()


@pytest.mark.parametrize(
    ("selector", "attribute", "value", "message"),
    [
        ("joint[@name='calf1_joint']", "type", "prismatic", "calf1_joint is prismatic"),
        ("joint[@name='thigh1_joint']/axis", "xyz", "0 -1 0", r"thigh1_joint has the axis \[0.0, -1.0, 0.0\]"),
        ("joint[@name='calf1_joint']/origin", "xyz", "0.02 0 -0.2", "calf1_joint is not vertical"),
    ],
)
def test_unsupported_leg_geometry_is_refused(files, selector, attribute, value, message):
    files.legs.find(selector).set(attribute, value)
    with pytest.raises(InputError, match=message):
        files.load_robot()


def test_trunk_mass_may_be_on_fixed_child_link(files):
    files.remove_child(files.legs, "torso", "inertial")
    files.append_elements(files.legs, create_link("inertia", 6), create_joint("torso", "inertia", joint_type="fixed"))
    assert_expected_dimensions(files.load_robot())


@pytest.mark.parametrize("jaws", [["left", "right"], ["right"]])
def test_jaws_without_collision_shapes_are_named(files, jaws):
    for jaw in jaws:
        files.remove_child(files.arm, jaw, "collision")
    with pytest.raises(InputError, match=f"on the jaws {', '.join(jaws)};"):
        files.load_robot()


def test_single_finger_without_opposing_jaw_is_refused(files):
    files.arm.remove(files.arm.find("link[@name='right']"))
    files.arm.remove(files.arm.find("joint[@name='right_joint']"))
    with pytest.raises(InputError, match="link4_joint do not reach the other jaw's tip"):
        files.load_robot()


def test_unlinked_finger_is_refused(files):
    files.remove_child(files.arm, "right_joint", "mimic")
    with pytest.raises(InputError, match="right_joint is not linked"):
        files.load_robot()


@pytest.mark.parametrize(
    ("leader", "multiplier", "message"),
    [
        ("left_joint", 1, "drives right_joint to 0.04, outside its range"),
        ("left_joint", -2, "drives right_joint to -0.08, outside its range"),
        ("left_joint", 0, "multiplier of 0"),
        ("misspelled", -1, "right_joint is not linked"),
        ("right_joint", -1, "cycle"),
    ],
)
def test_incorrect_mimic_is_refused(files, leader, multiplier, message):
    files.set_mimic("right", leader, multiplier)
    with pytest.raises(InputError, match=message):
        files.load_robot()


def test_fingers_moving_in_same_direction_are_refused(files):
    files.set_mimic("right", "left_joint", 1, offset=-0.046)
    with pytest.raises(InputError, match="right_joint moves in the same direction"):
        files.load_robot()


@pytest.mark.parametrize("finger_count", [1, 2])
def test_swapped_open_and_closed_are_refused(files, finger_count):
    if finger_count == 1:
        files.remove_child(files.arm, "right_joint", "mimic")
        files.arm.find("joint[@name='right_joint']").set("type", "fixed")
    assert measure_robot(files.load_robot()).has_two_moving_jaws == (finger_count == 2)
    files.gripper |= {"open": 0.006, "closed": 0.04}
    with pytest.raises(InputError, match="swap the two values"):
        files.load_robot()


def test_gripper_settings_on_virtual_joint_are_transferred_to_finger(files):
    files.append_elements(files.arm, '<link name="width"/>', create_joint("link4", "width", joint_type="prismatic"))
    files.set_mimic("left", "width_joint", 0.5, offset=0.005)
    files.set_mimic("right", "width_joint", -0.5, offset=-0.005)
    files.gripper = {"joint": "width_joint", "open": 0.07, "closed": 0.002, "stiffness": 100, "damping": 5, "speed": 2}
    robot = parse_robot_description(files.load_robot().description)
    assert_expected_dimensions(robot)
    servo = robot.arm.servos[-1]
    assert (servo.joint, servo.stiffness, servo.damping, servo.speed) == ("arm/left_joint", 400, 20, 1)


def write_finger_collada(path):
    """Write the finger as quadrilaterals in millimetres, with a texture whose file is absent."""
    vertices = " ".join(map(str, trimesh.creation.box(1000 * FINGER_SIZE).vertices.ravel()))
    path.write_text(f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
        <asset><unit meter="0.001" name="millimeter"/></asset>
        <library_images><image id="paint"><init_from>absent.png</init_from></image></library_images>
        <library_geometries><geometry id="finger"><mesh>
        <source id="xyz"><float_array id="values" count="24">{vertices}</float_array><technique_common>
        <accessor source="#values" count="8" stride="3"><param name="X"/><param name="Y"/><param name="Z"/></accessor>
        </technique_common></source><vertices id="points"><input semantic="POSITION" source="#xyz"/></vertices>
        <polylist count="6"><input semantic="VERTEX" source="#points" offset="0"/><vcount>4 4 4 4 4 4</vcount>
        <p>0 1 3 2 4 6 7 5 0 4 5 1 2 3 7 6 0 2 6 4 1 5 7 3</p></polylist></mesh></geometry></library_geometries>
        <library_visual_scenes><visual_scene id="scene"><node id="node"><instance_geometry url="#finger"/></node>
        </visual_scene></library_visual_scenes><scene><instance_visual_scene url="#scene"/></scene></COLLADA>""")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:collada", "ignore:the matrix subclass")
def test_collada_mesh_is_loaded_in_its_declared_unit(files, tmp_path):
    write_finger_collada(tmp_path / "finger.dae")
    files.set_finger_mesh("package://arm/finger.dae")
    assert_expected_dimensions(files.load_robot())


@pytest.mark.parametrize("reference", [r"meshes\finger.stl", r"C:\Users\me\arm\Meshes\Finger.STL"])
def test_windows_mesh_path_is_resolved(files, tmp_path, reference):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box(FINGER_SIZE).export(tmp_path / "meshes/finger.stl")
    files.set_finger_mesh(reference)
    assert_expected_dimensions(files.load_robot())


def test_package_uri_is_resolved_from_urdf_directory(tmp_path):
    mesh_path = tmp_path / "dog_description/meshes/hip.stl"
    mesh_path.parent.mkdir(parents=True)
    mesh_path.touch()
    urdf_directory = tmp_path / "dog_description/urdf"
    assert find_mesh("package://dog_description/meshes/hip.stl", urdf_directory) == mesh_path
    assert find_mesh("package://dog_description/meshes/calf.stl", urdf_directory) is None


def test_absolute_mesh_uri_is_resolved(tmp_path):
    path = tmp_path / "finger.stl"
    path.touch()
    assert find_mesh(path.as_uri(), tmp_path / "a/b/c") == path


def test_millimetre_mesh_requires_scale(files, tmp_path):
    trimesh.creation.box(1000 * FINGER_SIZE).export(tmp_path / "finger.stl")
    files.set_finger_mesh("finger.stl")
    with pytest.raises(InputError, match=r"finger\.stl is 50 m long.*millimetres"):
        files.load_robot()
    files.set_finger_mesh("finger.stl", scale="0.001 0.001 0.001")
    assert_expected_dimensions(files.load_robot())


def test_metre_mesh_with_millimetre_scale_is_refused(files, tmp_path):
    trimesh.creation.box(FINGER_SIZE).export(tmp_path / "finger.stl")
    files.set_finger_mesh("finger.stl", scale="0.001 0.001 0.001")
    with pytest.raises(InputError, match="remove its scale"):
        files.load_robot()


def write_textured_mjcf(directory, mesh_scale):
    trimesh.creation.box(mesh_scale * FINGER_SIZE).export(directory / "finger.stl")
    path = directory / "arm.xml"
    path.write_text("""<mujoco><default><geom material="paint"/></default>
        <asset><texture name="paint" type="2d" file="absent.png"/><material name="paint" texture="paint"/>
        <mesh file="finger.stl"/></asset><worldbody><light/><geom type="plane" size="1 1 1"/>
        <body><joint/><geom type="mesh" mesh="finger"/><site material="paint"/></body></worldbody></mujoco>""")
    return path


def test_mjcf_with_absent_texture_is_loaded(tmp_path):
    path = write_textured_mjcf(tmp_path, 1)
    with pytest.raises(ValueError, match=r"absent\.png"):
        mujoco.MjModel.from_xml_path(str(path))
    assert import_model(path).model.body_mass[1] == pytest.approx(1000 * FINGER_SIZE.prod())


def test_mjcf_millimetre_mesh_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"finger is 50 m long.*millimetres"):
        import_model(write_textured_mjcf(tmp_path, 1000))


def test_vendor_piper_opens_to_published_100_mm(files, reference_directory):
    files.load_robot()
    path = files.directory / "robot.yaml"
    settings = yaml.safe_load(path.read_text())
    settings["arm"] |= {
        "model": str(Path(reference_directory, "robots/piper/piper.urdf").resolve()),
        "rest": [0, 1, -1, 0, 0, 0],
    }
    point = {"link": "gripper_base", "pos": [0, 0, 0.12], "rpy": [0, -1.5708, 0]}
    settings["gripper"] |= {"joint": "gripper", "open": 0.1, "closed": 0, "point": point}
    settings["cameras"]["wrist"]["link"] = "gripper_base"
    path.write_text(yaml.safe_dump(settings))
    assert measure_robot(load_robot_file(path).robot).jaw_span == pytest.approx((0, 0.1), abs=1e-3)
