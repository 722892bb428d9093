import mujoco
import numpy as np
import pytest
import torch

from locograsp.control.low_level import LowLevelController
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.robots import B1_Z1


@pytest.fixture(scope="module")
def controller():
    return LowLevelController(B1_Z1, LowLevelConfig())


@pytest.fixture(params=range(4))
def mujoco_data(request):
    """MuJoCo's forward kinematics and dynamics of the B1 + Z1 at random joint positions."""
    model = B1_Z1.model
    lower_limits, upper_limits = model.jnt_range[1:].T
    data = mujoco.MjData(model)
    data.qpos[7:] = np.random.default_rng(request.param).uniform(lower_limits, upper_limits)
    data.qpos[-1] = 0
    mujoco.mj_forward(model, data)
    return data


@pytest.fixture
def joint_pos(mujoco_data):
    return torch.tensor(mujoco_data.qpos[None, 7:]).float()
