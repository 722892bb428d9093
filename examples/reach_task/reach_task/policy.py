"""A recurrent policy type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import override

import torch
from torch import Tensor, nn

from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.perception import PassThroughPerception
from locograsp.control.types import State
from locograsp.networks.layers import ACTOR_OUTPUT_GAIN, make_mlp
from locograsp.networks.normalization import EmpiricalNormalization
from locograsp.policies.hierarchical import DeployablePolicy, HierarchicalPolicyConfig
from reach_task.task import CUE_SIZE


@dataclass(kw_only=True)
class GruPolicyConfig(HierarchicalPolicyConfig):
    """The config of a `GruPolicy`.

    Args:
        action: How actions become commands.
        hidden_size: The size of the recurrent state.
    """

    action: EndEffectorActionConfig
    hidden_size: int


class GruPolicy(DeployablePolicy[GruPolicyConfig]):
    """A GRU remembers the cue, and an MLP acts on its state and on proprioception."""

    type_id = "reach_gru"
    config_class = GruPolicyConfig
    observation_keys = ("proprio", "cue")

    def __init__(self, config: GruPolicyConfig) -> None:
        """Build the action term, the perception and the networks."""
        super().__init__(config)
        self.action_term = EndEffectorDeltaAction(self.low_level, config.action)
        self.perception = PassThroughPerception({"cue": CUE_SIZE})
        proprio_size = self.action_term.observation_size
        hidden_size = config.hidden_size
        self.normalizer = EmpiricalNormalization(proprio_size + CUE_SIZE)
        self.gru = nn.GRUCell(CUE_SIZE, hidden_size)
        sizes = (proprio_size + CUE_SIZE + hidden_size, hidden_size, hidden_size, self.action_term.action_size)
        self.mlp = make_mlp(sizes, "relu", ACTOR_OUTPUT_GAIN)

    @override
    def create_initial_state(self, batch_size: int) -> State:
        return {"hidden": self.gru.weight_hh.new_zeros(batch_size, self.config.hidden_size)}

    @override
    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        inputs = self.normalizer(torch.cat((observations["proprio"], observations["cue"]), -1))
        hidden = self.gru(inputs[:, -CUE_SIZE:], state["hidden"])
        return self.mlp(torch.cat((inputs, hidden), -1)), {"hidden": hidden}
