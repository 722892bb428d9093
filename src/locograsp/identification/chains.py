"""Splits a robot into its legs and its arm. On a fixed trunk these kinematic chains do not affect each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import mujoco

from locograsp.errors import InputError
from locograsp.identification.actuator_log import ActuatorLog, JointSignals
from locograsp.robots import ROBOTS, get_robot, is_robot_file
from locograsp.robots.joint_parameters import JointParameters, map_to_model_joints
from locograsp.robots.kinematic_tree import KinematicTree
from locograsp.robots.model_import import ImportedModel, find_joint_couplings, import_model
from locograsp.robots.spec_builders import add_joint_coupling

MODEL_SUFFIXES = (".urdf", ".xml")


@dataclass(frozen=True)
class Machine:
    """A whole robot, or a vendor's model of a quadruped or an arm.

    Attributes:
        tree: Its joints and links.
        delays: The latency of each joint's target, in s, if the robot has one.
        gripper_joint: The name of the gripper's joint. A vendor's model does not say, so it has None.
    """

    tree: KinematicTree
    delays: Mapping[str, float]
    gripper_joint: str | None = None

    def get_joint_parameters(self, joint: str) -> JointParameters:
        """Return the dynamics that `joint` has in the model."""
        model_joint = self.tree.model.joint(joint)
        return JointParameters(
            armature=float(model_joint.armature[0]),
            damping=float(model_joint.damping[0]),
            friction=float(model_joint.frictionloss[0]),
            delay=self.delays.get(joint, 0.0),
        )

    def is_prismatic(self, joint: str) -> bool:
        """Return whether `joint` slides."""
        return bool(self.tree.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_SLIDE)

    def is_gripper(self, joint: str) -> bool:
        """Return whether `joint` is a gripper's. In a vendor's model, such a joint slides, or its name says so."""
        if self.gripper_joint:
            return joint == self.gripper_joint
        return self.is_prismatic(joint) or "gripper" in joint.lower() or "finger" in joint.lower()


@dataclass(frozen=True)
class KinematicChain:
    """A leg or an arm, with its log.

    Attributes:
        machine: The machine that it belongs to.
        log: The log of the whole machine.
        signals: The signals of each of its logged joints, by the model's names, in the model's order.
    """

    machine: Machine
    log: ActuatorLog
    signals: dict[str, JointSignals]

    def build_spec(self) -> mujoco.MjSpec:
        """Return the chain alone on a fixed, level trunk, without geoms, with a servo that has each joint's gains."""
        tree = self.machine.tree
        root_id = tree.get_joint_body(next(iter(self.signals)))
        spec = mujoco.MjSpec()
        spec.compiler.degree = False
        mount_id = tree.model.body_parentid[root_id]
        bodies = {mount_id: spec.worldbody.add_body(quat=tree.data.xquat[mount_id])}
        for body_id in range(root_id, tree.model.nbody):
            if root_id in tree.get_body_chain(body_id):
                bodies[body_id] = _copy_link(tree.model, body_id, bodies[tree.model.body_parentid[body_id]])

        followers = {name: link for name, link in tree.source.couplings.items() if link.leader in self.signals}
        for joint in tree.joint_ids:
            if joint in self.signals or joint in followers:
                _copy_joint(tree.model, joint, bodies[tree.get_joint_body(joint)])
        for joint, coupling in followers.items():
            add_joint_coupling(spec, joint, *coupling)
        for joint, signals in self.signals.items():
            actuator = spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_position(kp=signals.stiffness, kv=signals.damping)
        return spec


def load_machine(name: str) -> Machine:
    """Load a built-in robot, a robot file, or a URDF or MJCF."""
    if name.lower().endswith(MODEL_SUFFIXES):
        return Machine(KinematicTree(import_model(Path(name))), delays={})
    if name not in ROBOTS and not is_robot_file(name):
        raise InputError(f"--robot is {name!r}; give {', '.join(ROBOTS)}, a robot file, or a .urdf or .xml model")
    robot = get_robot(name)
    source = ImportedModel(Path(name), robot.model, {}, find_joint_couplings(robot.model), [])
    return Machine(KinematicTree(source), robot.joint_delays, robot.arm.servos[-1].joint)


def split_into_chains(machine: Machine, log: ActuatorLog) -> list[KinematicChain]:
    """Return each chain that `log` covers. Raise InputError if it has an unknown joint, or only a part of a chain."""
    tree = machine.tree
    actuated_joints = [joint for joint in tree.joint_ids if joint not in tree.source.couplings]
    signals = map_to_model_joints(log.joints, actuated_joints, log.path)

    joints_by_root: dict[str, list[str]] = {}
    for joint in actuated_joints:
        root_joint = tree.get_joint_chain(tree.get_joint_body(joint))[0]
        joints_by_root.setdefault(root_joint, []).append(joint)
    chains = []
    for joints in joints_by_root.values():
        chain_signals = {joint: signals[joint] for joint in joints if joint in signals}
        if not chain_signals:
            continue
        missing_joints = [joint for joint in joints if joint not in signals and not machine.is_gripper(joint)]
        if missing_joints:
            raise InputError(f"{log.path} lacks {', '.join(missing_joints)}; log every joint of a leg or an arm")
        chains.append(KinematicChain(machine, log, chain_signals))
    return chains


def _copy_link(model: mujoco.MjModel, body_id: int, parent: mujoco.MjsBody) -> mujoco.MjsBody:
    body = model.body(body_id)
    return parent.add_body(
        pos=body.pos,
        quat=body.quat,
        mass=body.mass[0],
        ipos=body.ipos,
        iquat=body.iquat,
        inertia=body.inertia,
        explicitinertial=True,
    )


def _copy_joint(model: mujoco.MjModel, name: str, body: mujoco.MjsBody) -> None:
    joint = model.joint(name)
    copy = body.add_joint(
        name=name,
        type=mujoco.mjtJoint(joint.type[0]),
        pos=joint.pos,
        axis=joint.axis,
        ref=joint.qpos0[0],
        range=joint.range,
        actfrcrange=model.jnt_actfrcrange[joint.id],
        armature=joint.armature[0],
        frictionloss=joint.frictionloss[0],
    )
    copy.damping[0] = joint.damping[0]
