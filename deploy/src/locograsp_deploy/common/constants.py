"""The periods, sizes and types that all layers of the runtime use."""

import numpy as np

LEG_JOINT_COUNT = 12  # The leg joints come first in every vector of joint values.
CONTROL_PERIOD_S = 0.02  # between two steps of the low-level policy
DECISION_PERIOD_S = 0.1  # between two commands to it

NamedArrays = dict[str, np.ndarray]
