"""The driver of the WidowX-250S arm: nine DYNAMIXEL servos on one serial bus."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.common.yaml_file import Section
from locograsp_deploy.drivers import dynamixel
from locograsp_deploy.drivers.base import Drive, Driver, Reading, saturate
from locograsp_deploy.drivers.dynamixel import XL430, XM430, DynamixelBus, Register, RegisterValues
from locograsp_deploy.errors import InputError

SERVO_MODELS = {1: XM430, 2: XM430, 3: XM430, 4: XM430, 5: XM430, 6: XM430, 7: XM430, 8: XL430, 9: XL430}  # by ID
PRIMARY_IDS = (1, 2, 4, 6, 7, 8, 9)  # one servo for each joint
# The shoulder and the elbow each have a second servo, which receives all writes to its primary's RAM.
PRIMARY_ID_BY_SHADOW = {3: 2, 5: 4}
REVERSED_IDS = (3, 5, 7)
DEFAULT_JOINT_GAINS = tuple(dynamixel.DEFAULT_POSITION_GAINS[SERVO_MODELS[servo_id]] for servo_id in PRIMARY_IDS)

CRANK_RADIUS_M = 0.014  # of the gripper's slider-crank linkage
LINK_LENGTH_M = 0.024
GRIP_PWM = 250  # This is the vendor's continuous grip. Stalled at more, the servo shuts down within seconds.
MAX_SHADOW_OFFSET_TICKS = 20  # Further apart, a joint's two servos would work against each other.
ERROR_READ_INTERVAL = 4  # periods between two reads of the error register
MIN_STIFFNESS_FRACTION = 0.1  # of the trained stiffness, by which a torque is divided to give a position offset


def compute_finger_position(crank_angle: float) -> float:
    """Return half the distance between the finger joints, in m, at the gripper servo's `crank_angle`, in rad."""
    lateral_offset = CRANK_RADIUS_M * math.cos(crank_angle)
    return CRANK_RADIUS_M * math.sin(crank_angle) + math.sqrt(LINK_LENGTH_M**2 - lateral_offset**2)


def compute_crank_angle(finger_position: float) -> float:
    """Return the gripper servo's angle, in rad, at `finger_position`, in m. It inverts `compute_finger_position`."""
    sine = (finger_position**2 + CRANK_RADIUS_M**2 - LINK_LENGTH_M**2) / (2 * CRANK_RADIUS_M * finger_position)
    return math.asin(min(max(sine, -1), 1))


def compute_finger_jacobian(crank_angle: float) -> float:
    """Return the derivative of `compute_finger_position` at `crank_angle`, in m/rad."""
    finger_position = compute_finger_position(crank_angle)
    link_projection = finger_position - CRANK_RADIUS_M * math.sin(crank_angle)
    return CRANK_RADIUS_M * math.cos(crank_angle) * finger_position / link_projection


class SerialSettings(Section, frozen=True):
    """A serial driver's keys in the deployment file.

    Attributes:
        port: The serial device, such as /dev/ttyDXL.
    """

    port: Path


class WidowXDriver(Driver):
    """The Interbotix WidowX-250S. Its servos hold their last goal by themselves, so their bus watchdog stays off."""

    machine = "wx250s"
    names = (
        "arm/waist",
        "arm/shoulder",
        "arm/elbow",
        "arm/forearm_roll",
        "arm/wrist_angle",
        "arm/wrist_rotate",
        "arm/left_finger",
    )
    ranges = (
        (math.radians(-180), math.radians(179.9)),
        (math.radians(-108), math.radians(114)),
        (math.radians(-123), math.radians(92)),
        (math.radians(-180), math.radians(179.9)),
        (math.radians(-100), math.radians(123)),
        (math.radians(-180), math.radians(179.9)),
        (0.015, 0.037),  # m
    )
    rest = (0.0, -1.8, 1.55, 0.0, 0.8, 0.0, 0.015)
    period = 0.01
    Settings = SerialSettings
    advice = "check its power supply, its cable and the port's name"

    def __init__(self, settings: SerialSettings, joints: Sequence[JointSpec]) -> None:
        """Store the settings, without opening the port."""
        super().__init__(settings, joints)
        self._bus = DynamixelBus(settings.port, SERVO_MODELS)
        self._trained_stiffness = np.array([joint.stiffness for joint in joints])
        self._is_powered: bool | None = None  # It is unknown until the servos' configuration has been read.
        self._unconfigured_ids: list[int] = []  # the servos whose EEPROM must be written before they are engaged
        # The goals that each joint's servos accept. They are read from the servos, which ignore any other goal.
        self._min_goal_ticks = np.zeros(len(PRIMARY_IDS), int)
        self._max_goal_ticks = np.full(len(PRIMARY_IDS), dynamixel.MAX_TICK)
        self._error_bits = dict.fromkeys(SERVO_MODELS, 0)
        self._read_count = 0
        self._last_gains: np.ndarray | None = None

    @override
    def get_device_id(self) -> str:
        """Return the serial device, with symbolic links such as /dev/ttyDXL resolved."""
        return str(self.settings.port.resolve())

    @override
    def open(self) -> None:
        self._bus.open()
        self._is_powered = None
        self._last_gains = None

    @override
    def read(self) -> Reading | None:
        if self._is_powered is None:
            self._read_configuration()
        if self._read_count % ERROR_READ_INTERVAL == 0:
            self._read_errors()
        self._read_count += 1
        if self._is_powered is None:
            return None
        states = self._bus.read_registers(
            dynamixel.PRESENT_VELOCITY, dynamixel.PRESENT_POSITION, dynamixel.PRESENT_TEMPERATURE
        )
        if states is None:
            return None
        if not self._is_powered:
            _check_shadow_alignment(states)
        return self._make_reading(states)

    def encode_command(self, drive: Drive) -> tuple[np.ndarray, np.ndarray]:
        """Return each joint's goal position, in ticks, and its position gain, both `(7,)`.

        A servo takes no target velocity or torque. Its goal is therefore offset by the position error at which its
        stiffness gives the torque of those two terms.
        """
        stiffness = saturate(drive.stiffness, 0, self._trained_stiffness)
        with np.errstate(all="ignore"):
            feedforward_torque = drive.damping * drive.vel + drive.torque
            goal_offset = feedforward_torque / np.maximum(stiffness, MIN_STIFFNESS_FRACTION * self._trained_stiffness)
            goal_pos = saturate(drive.pos + goal_offset, self.low, self.high)
        goal_pos[-1] = compute_crank_angle(goal_pos[-1])
        goal_ticks = np.rint(goal_pos / dynamixel.RADIANS_PER_TICK).astype(int) + dynamixel.ZERO_TICK
        gains = np.rint(stiffness / self._trained_stiffness * DEFAULT_JOINT_GAINS).astype(int)
        return goal_ticks.clip(self._min_goal_ticks, self._max_goal_ticks), gains

    @override
    def probe(self) -> None:
        """Send nothing, because `read` requests the state itself."""

    @override
    def engage(self, drive: Drive) -> bool:
        if self._is_powered is None:
            return False
        is_configured = not self._unconfigured_ids
        if is_configured:
            self._enable_torque(drive)
        else:
            self._write_configuration()
        self._read_configuration()
        return is_configured and self._is_powered

    @override
    def send(self, drive: Drive) -> None:
        goal_ticks, gains = self.encode_command(drive)
        self._write_joints(dynamixel.GOAL_POSITION, goal_ticks)
        if self._last_gains is None or not np.array_equal(gains, self._last_gains):
            self._write_joints(dynamixel.POSITION_P_GAIN, gains)
            self._last_gains = gains

    @override
    def release(self, drive: Drive, at_rest: bool) -> bool:
        self._write_joints(dynamixel.TORQUE_ENABLE, 0)
        self._write_joints(dynamixel.POSITION_P_GAIN, DEFAULT_JOINT_GAINS)  # The next program expects these.
        return True

    @override
    def close(self) -> None:
        self._bus.close()

    def _write_joints(self, register: Register, values: ArrayLike) -> None:
        """Write one value, or one for each joint, to the RAM `register` of all servos."""
        joint_values = np.broadcast_to(values, len(PRIMARY_IDS)).astype(int).tolist()
        self._bus.write_register(register, dict(zip(PRIMARY_IDS, joint_values, strict=True)))

    def _read_configuration(self) -> None:
        """Verify the servos' configuration, and read their position limits and whether their torque is on."""
        configurations = self._bus.read_registers(
            dynamixel.MODEL_NUMBER,
            dynamixel.RETURN_DELAY,
            dynamixel.DRIVE_MODE,
            dynamixel.OPERATING_MODE,
            dynamixel.SECONDARY_ID,
            dynamixel.MAX_POSITION,
            dynamixel.MIN_POSITION,
            dynamixel.TORQUE_ENABLE,
        )
        if configurations is None:
            return
        for servo_id, values in configurations.items():
            _check_servo_identity(servo_id, values)
        self._unconfigured_ids = [
            servo_id for servo_id, values in configurations.items() if _needs_eeprom_write(values)
        ]
        for joint_index, primary_id in enumerate(PRIMARY_IDS):
            joint_servos = [configurations[servo_id] for servo_id in _get_joint_servo_ids(primary_id)]
            self._min_goal_ticks[joint_index] = max(values[dynamixel.MIN_POSITION] for values in joint_servos)
            self._max_goal_ticks[joint_index] = min(values[dynamixel.MAX_POSITION] for values in joint_servos)
        self._is_powered = all(values[dynamixel.TORQUE_ENABLE] for values in configurations.values())

    def _write_configuration(self) -> None:
        """Switch the torque of the unconfigured servos off, as a write to EEPROM requires, and configure them."""
        for register, value in (
            (dynamixel.TORQUE_ENABLE, 0),
            (dynamixel.RETURN_DELAY, 0),
            (dynamixel.OPERATING_MODE, dynamixel.POSITION_MODE),
        ):
            self._bus.write_register(register, dict.fromkeys(self._unconfigured_ids, value))

    def _enable_torque(self, drive: Drive) -> None:
        self._write_joints(dynamixel.BUS_WATCHDOG, 0)
        self._write_joints(dynamixel.PROFILE, 0)  # The vendor's motion profile of 2 s would lag the policy.
        self._write_joints(dynamixel.GOAL_PWM, self._compute_pwm_limits())
        self.send(drive)
        self._write_joints(dynamixel.TORQUE_ENABLE, 1)

    def _compute_pwm_limits(self) -> np.ndarray:
        """Return the PWM at which each arm joint stalls at its torque limit, and then `GRIP_PWM`, `(7,)`."""
        stall_torques = [
            dynamixel.STALL_TORQUES[SERVO_MODELS[primary_id]] * len(_get_joint_servo_ids(primary_id))
            for primary_id in PRIMARY_IDS[:-1]
        ]
        torque_fractions = np.minimum(self.top_torque[:-1] / stall_torques, 1)
        return np.append(dynamixel.FULL_PWM * torque_fractions, GRIP_PWM)

    def _read_errors(self) -> None:
        """Read the error register. A sync read discards each reply's error flag, and an overload only cuts torque."""
        errors = self._bus.read_registers(dynamixel.HARDWARE_ERROR)
        if errors is not None:
            self._error_bits = {servo_id: values[dynamixel.HARDWARE_ERROR] for servo_id, values in errors.items()}

    def _make_reading(self, states: dict[int, RegisterValues]) -> Reading:
        pos_ticks = np.array([states[servo_id][dynamixel.PRESENT_POSITION] for servo_id in PRIMARY_IDS], float)
        vel_ticks = np.array([states[servo_id][dynamixel.PRESENT_VELOCITY] for servo_id in PRIMARY_IDS], float)
        pos = (pos_ticks - dynamixel.ZERO_TICK) * dynamixel.RADIANS_PER_TICK
        vel = vel_ticks * dynamixel.RADIANS_PER_SECOND_PER_TICK
        crank_angle = pos[-1]
        pos[-1] = compute_finger_position(crank_angle)
        vel[-1] *= compute_finger_jacobian(crank_angle)
        return Reading(
            pos=pos,
            vel=vel,
            temperature=max(values[dynamixel.PRESENT_TEMPERATURE] for values in states.values()),
            overheated=any(bits & dynamixel.OVERHEATING_BIT for bits in self._error_bits.values()),
            overloaded=self._find_overloaded_joint(),
        )

    def _find_overloaded_joint(self) -> str:
        """Return the name of the first joint with any error but overheating, or "" if there is none."""
        for servo_id, bits in self._error_bits.items():
            if bits & ~dynamixel.OVERHEATING_BIT:
                primary_id = PRIMARY_ID_BY_SHADOW.get(servo_id, servo_id)
                return self.names[PRIMARY_IDS.index(primary_id)]
        return ""


def _get_joint_servo_ids(primary_id: int) -> list[int]:
    return [servo_id for servo_id in SERVO_MODELS if PRIMARY_ID_BY_SHADOW.get(servo_id, servo_id) == primary_id]


def _check_servo_identity(servo_id: int, values: RegisterValues) -> None:
    """Raise `InputError` unless the servo has the model, direction and secondary ID of a WidowX-250S's."""
    expected_secondary_id = PRIMARY_ID_BY_SHADOW.get(servo_id, dynamixel.NO_SECONDARY_ID)
    for description, value, expected in (
        ("model number", values[dynamixel.MODEL_NUMBER], SERVO_MODELS[servo_id]),
        ("reverse bit", values[dynamixel.DRIVE_MODE] & dynamixel.REVERSE_BIT, int(servo_id in REVERSED_IDS)),
        ("secondary ID", values[dynamixel.SECONDARY_ID], expected_secondary_id),
    ):
        if value != expected:
            raise InputError(
                f"servo {servo_id} has {description} {value}, and a WidowX-250S's has {expected}; "
                "start the vendor's driver once"
            )


def _needs_eeprom_write(values: RegisterValues) -> bool:
    if values[dynamixel.OPERATING_MODE] != dynamixel.POSITION_MODE:
        return True
    # A servo with torque on may be holding the arm up, and a shorter return delay is not worth dropping it.
    return values[dynamixel.RETURN_DELAY] != 0 and not values[dynamixel.TORQUE_ENABLE]


def _check_shadow_alignment(states: dict[int, RegisterValues]) -> None:
    for shadow_id, primary_id in PRIMARY_ID_BY_SHADOW.items():
        shadow_ticks = states[shadow_id][dynamixel.PRESENT_POSITION]
        offset_ticks = abs(shadow_ticks - states[primary_id][dynamixel.PRESENT_POSITION])
        if offset_ticks > MAX_SHADOW_OFFSET_TICKS:
            raise InputError(
                f"servos {primary_id} and {shadow_id} disagree by {offset_ticks} ticks; "
                "the vendor's driver aligns them as it starts"
            )
