"""Estimates of the trunk's tilt, height and velocity from the IMU and the leg encoders.

No supported robot senses foot contact, so the feet that the gait clock schedules for stance are assumed to be on the
ground. Each `stance_share` below is the fraction of the robot's weight on each foot, `(batch, 4)`.
"""

import torch
from torch import Tensor, nn

from locograsp.control.types import CONTROL_PERIOD, SensorReadings
from locograsp.utils.rotations import convert_euler_to_matrix

# Each gain is the weight of the new measurement in a first-order filter that runs once per control step.
TILT_FILTER_GAIN = 0.15
VELOCITY_FILTER_GAIN = 0.3
HEIGHT_FILTER_GAIN = 0.5


def estimate_tilt(previous_tilt: Tensor, sensors: SensorReadings) -> Tensor:
    """Return the roll and pitch, `(batch, 2)`, rad, from a complementary filter of the gyro and the measured tilt."""
    roll, pitch = previous_tilt.unbind(-1)
    gyro_x, gyro_y, gyro_z = sensors.gyro_b.unbind(-1)
    tilt_rate = torch.stack((gyro_x + gyro_z * pitch, gyro_y - gyro_z * roll), -1)
    predicted_tilt = previous_tilt + CONTROL_PERIOD * tilt_rate
    return torch.lerp(predicted_tilt, sensors.tilt, TILT_FILTER_GAIN)


def compute_trunk_position(height: Tensor) -> Tensor:
    """Return the trunk's position in the heading frame, `(batch, 3)`, from its `height`, `(batch, 1)`, m."""
    return nn.functional.pad(height, (2, 0))


def compute_trunk_rotation(tilt: Tensor) -> Tensor:
    """Return the trunk's rotation in the heading frame, `(batch, 3, 3)`, from its roll and pitch, `(batch, 2)`."""
    return convert_euler_to_matrix(nn.functional.pad(tilt, (0, 1)))


def average_over_stance_feet(stance_share: Tensor, foot_vectors: Tensor) -> Tensor:
    """Return the mean of `foot_vectors`, `(batch, 4, 3)`, weighted by `stance_share`, as `(batch, 3)`."""
    return (stance_share.unsqueeze(1) @ foot_vectors).squeeze(1)


def estimate_velocity(
    previous_velocity_b: Tensor, support_pos_b: Tensor, support_displacement_b: Tensor, gyro_b: Tensor
) -> Tensor:
    """Return the trunk's filtered linear velocity by leg odometry, `(batch, 3)`, m/s.

    Args:
        previous_velocity_b: The estimate of the previous control step, `(batch, 3)`, m/s.
        support_pos_b: The mean position of the stance feet, `(batch, 3)`, m.
        support_displacement_b: Their mean displacement since the previous control step, `(batch, 3)`, m.
        gyro_b: The trunk's angular velocity, `(batch, 3)`, rad/s.
    """
    support_velocity_b = support_displacement_b / CONTROL_PERIOD
    measured_velocity_b = -support_velocity_b - torch.linalg.cross(gyro_b, support_pos_b)
    return torch.lerp(previous_velocity_b, measured_velocity_b, VELOCITY_FILTER_GAIN)


def estimate_height(previous_height: Tensor, support_pos_b: Tensor, up_b: Tensor, foot_radius: float) -> Tensor:
    """Return the trunk's filtered height above the floor, `(batch, 1)`, m.

    Args:
        previous_height: The estimate of the previous control step, `(batch, 1)`, m.
        support_pos_b: The mean position of the stance feet, `(batch, 3)`, m.
        up_b: The unit vector opposite to gravity, `(batch, 3)`.
        foot_radius: The height of a stance foot's center above the floor, m.
    """
    measured_height = foot_radius - (up_b * support_pos_b).sum(-1, keepdim=True)
    return torch.lerp(previous_height, measured_height, HEIGHT_FILTER_GAIN)
