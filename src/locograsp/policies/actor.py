"""A policy as a TensorDict module, with TorchRL's conventions for recurrent state."""

from collections.abc import Mapping
from typing import Protocol

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor

from locograsp.control.types import State
from locograsp.utils.devices import merge_rows

STATE_KEY = "policy_state"
IS_INIT_KEY = "is_init"  # True in the first step of an episode, `(batch, 1)`


class StatefulActor(Protocol):
    """The part of `Policy` that acts."""

    observation_keys: tuple[str, ...]

    def create_initial_state(self, batch_size: int) -> State:
        """Return the recurrent state at the start of an episode."""

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action and the next recurrent state."""


class PolicyActor(TensorDictModuleBase):
    """Writes a policy's mean action into a TensorDict.

    A recurrent policy reads its state from `policy_state` and writes the next one to `("next", "policy_state")`, which
    the environment carries into the next step. The state restarts in the rows where `is_init` is true.

    Given a `(batch, time)` TensorDict, a recurrent policy is unrolled from the state that is stored at the first time
    step, so that gradients pass through time. A feed-forward policy takes one batch axis.
    """

    def __init__(self, policy: StatefulActor, out_key: str) -> None:
        """Wrap `policy`, whose action goes to `out_key`."""
        super().__init__()
        self.policy = policy
        self.out_key = out_key
        state_keys = [(STATE_KEY, name) for name in policy.create_initial_state(1)]
        self.is_recurrent = bool(state_keys)
        self.in_keys = [*policy.observation_keys, *state_keys]
        if self.is_recurrent:
            self.in_keys.append(IS_INIT_KEY)
        self.out_keys = [out_key, *(("next", *key) for key in state_keys)]

    def forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        """Add the action to `tensordict`, in place."""
        if not self.is_recurrent:
            action, _ = self.policy.compute_action(self._get_observations(tensordict), {})
            return tensordict.set(self.out_key, action)
        if tensordict.ndim == 2:
            return tensordict.set(self.out_key, self._unroll_sequence(tensordict))
        state = self._restart_state(tensordict, self._get_stored_state(tensordict))
        action, next_state = self.policy.compute_action(self._get_observations(tensordict), state)
        for name in state:
            tensordict.set((STATE_KEY, name), state[name])
            tensordict.set(("next", STATE_KEY, name), next_state[name])
        return tensordict.set(self.out_key, action)

    def _unroll_sequence(self, sequence: TensorDictBase) -> Tensor:
        steps = sequence.unbind(1)
        state = self._get_stored_state(steps[0])
        actions = []
        for step in steps:
            action, state = self.policy.compute_action(self._get_observations(step), self._restart_state(step, state))
            actions.append(action)
        return torch.stack(actions, 1)

    def _get_observations(self, step: TensorDictBase) -> dict[str, Tensor]:
        return {key: step[key] for key in self.policy.observation_keys}

    def _get_stored_state(self, step: TensorDictBase) -> State:
        if STATE_KEY in step:
            return step[STATE_KEY].to_dict()
        return self.policy.create_initial_state(len(step))

    def _restart_state(self, step: TensorDictBase, state: State) -> State:
        initial_state = self.policy.create_initial_state(len(step))
        return {name: merge_rows(step[IS_INIT_KEY], initial_state[name], value) for name, value in state.items()}
