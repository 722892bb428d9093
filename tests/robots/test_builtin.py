"""The built-in robots, against MuJoCo's own reading of the vendors' URDFs."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh

from locograsp.robots import B1_Z1, GO1_WX250S
from locograsp.robots.robot import ARM

# The motors' stall torque or the controller's setting, where that is lower than the URDF's effort, in N m.
TORQUE_LIMITS = {"jointGripper": 10, "waist": 4.1, "shoulder": 8.2, "elbow": 8.2, "wrist_angle": 4.1}
GO1_SDK_LIMITS = {"hip": (-1.047, 1.047), "thigh": (-0.663, 2.966), "calf": (-2.721, -0.837)}
Z1_SDK_JOINT2_LIMIT = np.radians(165)  # The SDK has 2.880.
MAX_MARKER_MASS = 1e-3  # kg; the built-in models omit links that only mark a sensor or a frame


def read_urdf(reference_directory, name):
    return ElementTree.parse(reference_directory / f"robots/{name}/{name}.urdf").getroot()


def build_vendor_spec(urdf):
    for link in urdf.iter("link"):
        for geometry in link.findall("visual") + link.findall("collision"):
            link.remove(geometry)
        inertial = link.find("inertial")
        if inertial is not None and float(inertial.find("mass").get("value")) <= MAX_MARKER_MASS:
            link.remove(inertial)
    for joint in urdf.iter("joint"):
        if joint.get("type") == "continuous":  # This is the WidowX's crank, of four grams.
            joint.set("type", "fixed")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, "unicode").replace("wx250s/", ""))
    spec.compiler.fusestatic = False
    spec.compiler.balanceinertia = True
    return spec


@pytest.fixture(scope="module", params=[B1_Z1, GO1_WX250S], ids=lambda robot: robot.name)
def robot(request):
    return request.param


@pytest.fixture(scope="module")
def vendor_model(reference_directory, robot):
    legs = build_vendor_spec(read_urdf(reference_directory, robot.legs.name))
    arm = build_vendor_spec(read_urdf(reference_directory, robot.arm.name))
    legs.body("base").add_freejoint()
    legs.attach(arm, prefix=ARM, frame=legs.body("trunk").add_frame(pos=robot.mount))
    return legs.compile()


def list_joint_names(model):
    return [model.joint(joint_id).name for joint_id in range(1, model.njnt)]


def compute_forward(model, joint_names, joint_pos):
    data = mujoco.MjData(model)
    for name, position in zip(joint_names, joint_pos, strict=True):
        data.joint(name).qpos = position
    mujoco.mj_forward(model, data)
    return data


def compute_default_state(robot):
    return compute_forward(robot.model, list_joint_names(robot.model), robot.default_joint_pos)


def sample_matching_states(model, vendor_model, seed):
    joint_names = list_joint_names(model)
    joint_pos = np.random.default_rng(seed).uniform(*model.jnt_range[1:].T)
    return compute_forward(model, joint_names, joint_pos), compute_forward(vendor_model, joint_names, joint_pos)


def compute_mass_matrix(model, data):
    matrix = np.zeros((model.nv, model.nv))
    for row, unit_vector in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, unit_vector)
    return matrix


def test_servos_are_in_joint_order(robot):
    assert robot.model.nu == 19
    assert list_joint_names(robot.model)[:19] == [servo.joint for servo in robot.servos]


def test_default_pose_has_no_self_collision(robot):
    assert compute_default_state(robot).ncon == 0


def test_camera_names():
    assert [camera.name for camera in B1_Z1.cameras] == ["head", "wrist"]
    assert [camera.name for camera in GO1_WX250S.cameras] == ["wrist"]


@pytest.fixture(scope="module")
def urdf_limits(reference_directory, robot):
    limits = {}
    for prefix, component in (("", robot.legs), (ARM, robot.arm)):
        for joint in read_urdf(reference_directory, component.name).findall("joint"):
            limits[prefix + joint.get("name")] = joint.find("limit")
    return limits


def test_joint_ranges_match_vendor(robot, urdf_limits):
    for servo in robot.servos:
        expected = [float(urdf_limits[servo.joint].get(key)) for key in ("lower", "upper")]
        if robot.legs.name == "go1" and servo in robot.legs.servos:
            link_name = servo.joint.split("_")[1]
            expected = np.clip(expected, *GO1_SDK_LIMITS[link_name])
        if servo.joint == f"{ARM}joint2":
            expected[1] = Z1_SDK_JOINT2_LIMIT
        assert robot.model.joint(servo.joint).range == pytest.approx(expected, abs=1e-6)


def test_torque_limits_match_vendor(robot, urdf_limits):
    for servo in robot.servos:
        urdf_effort = float(urdf_limits[servo.joint].get("effort"))
        expected = min(urdf_effort, TORQUE_LIMITS.get(servo.joint.removeprefix(ARM), np.inf))
        assert robot.model.jnt_actfrcrange[robot.model.joint(servo.joint).id] == pytest.approx([-expected, expected])


def test_speed_limits_match_vendor(robot, urdf_limits):
    for servo in robot.servos:
        if servo.per_radian == 1:
            assert servo.speed == pytest.approx(float(urdf_limits[servo.joint].get("velocity")), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_kinematics_match_vendor(robot, vendor_model, seed):
    data, vendor_data = sample_matching_states(robot.model, vendor_model, seed)
    for body_id in range(1, robot.model.nbody):
        expected = vendor_data.body(robot.model.body(body_id).name)
        assert data.xpos[body_id] == pytest.approx(expected.xpos, abs=1e-9)
        assert data.xmat[body_id] == pytest.approx(expected.xmat, abs=1e-9)
    for foot in robot.legs.feet:
        assert data.geom(foot).xpos == pytest.approx(vendor_data.body(foot).xpos, abs=1e-9)


def test_total_mass_matches_vendor(robot, vendor_model):
    assert robot.model.body_mass.sum() == pytest.approx(vendor_model.body_mass.sum(), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_mass_matrix_matches_vendor(robot, vendor_model, seed):
    model = robot.model
    data, vendor_data = sample_matching_states(model, vendor_model, seed)
    dof_order = list(range(6)) + [vendor_model.joint(name).dofadr[0] for name in list_joint_names(model)]
    expected = compute_mass_matrix(vendor_model, vendor_data)[np.ix_(dof_order, dof_order)]
    assert compute_mass_matrix(model, data) - np.diag(model.dof_armature) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("finger_target", "expected_gap"), [(0.037, 0.056), (0.015, 0.012)])
def test_widowx_fingers_move_symmetrically_to_published_gap(finger_target, expected_gap):
    model = GO1_WX250S.model
    data = compute_default_state(GO1_WX250S)
    data.qpos[2] = 100
    data.ctrl[-1] = finger_target - 0.037
    mujoco.mj_step(model, data, 500)
    left_pad, right_pad = (model.body(jaw).geomadr[0] for jaw in GO1_WX250S.arm.jaws)
    assert data.qpos[-1] == pytest.approx(-data.qpos[-2], abs=1e-4)
    assert mujoco.mj_geomDistance(model, data, left_pad, right_pad, 1, None) == pytest.approx(expected_gap, abs=5e-4)


def test_widowx_finger_length_matches_vendor_mesh(reference_directory):
    model = GO1_WX250S.model
    pad_id = model.body(GO1_WX250S.arm.jaws[0]).geomadr[0]
    mesh_mm = trimesh.load(reference_directory / "robots/wx250s/meshes/wx250s_10_gripper_finger.stl")
    assert 2 * model.geom_size[pad_id, 0] == pytest.approx(mesh_mm.extents[0] / 1000, abs=1e-3)


@pytest.mark.parametrize(("part", "body", "offset"), [("Stator", "link06", 0.051), ("Mover", "gripperMover", 0)])
def test_z1_jaw_size_matches_vendor_mesh(reference_directory, part, body, offset):
    model = B1_Z1.model
    is_collision_box = (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX) & (model.geom_conaffinity > 0)
    is_jaw_box = is_collision_box & (model.geom_bodyid == model.body(ARM + body).id)
    upper_corner = (model.geom_pos + model.geom_size)[is_jaw_box].max(0)
    length, half_width, _ = trimesh.load(reference_directory / f"robots/z1/meshes/z1_Gripper{part}.STL").bounds[1]
    assert upper_corner[:2] == pytest.approx((length + offset, half_width), abs=0.0025)


def test_arm_collides_with_trunk():
    model = B1_Z1.model
    joint_pos = [servo.default for servo in B1_Z1.legs.servos] + [0, 1.3, -0.3, 0.9, 0, 0, 0]
    data = compute_forward(model, list_joint_names(model), joint_pos)
    body_names = {model.body(model.geom_bodyid[geom_id]).name for geom_id in data.contact.geom.ravel()}
    assert {"trunk", ARM + "link06"} <= body_names
