"""TorchRL's stock `SACLoss` in eager mode, with one actor and one pair of critics per subtask."""

from collections.abc import Mapping

import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torch import Tensor, nn
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import SACLoss, SoftUpdate

from locograsp.training.stages.subtask_teacher import SubtaskTeacherStage


class StockSacLearner:
    """Makes the same update as `SacLearner`, from TorchRL's standard parts."""

    def __init__(self, stage: SubtaskTeacherStage) -> None:
        """Build untrained networks in the sizes of those of `stage`."""
        self.loss_modules = [_build_loss_module(stage) for _ in range(stage.actor_network.task_count)]
        self.target_updaters = [SoftUpdate(module, tau=stage.sac.target_rate) for module in self.loss_modules]
        parameters = [parameter for module in self.loss_modules for parameter in module.parameters()]
        self.optimizer = torch.optim.Adam(parameters, fused=True)

    def update_networks(self, batch: Mapping[str, Tensor]) -> None:
        """Take one optimizer step for all subtasks, on a batch of our transitions, `(subtasks, batch)`."""
        self.optimizer.zero_grad()
        for subtask_index, loss_module in enumerate(self.loss_modules):
            losses = loss_module(_select_transitions(batch, subtask_index))
            total_loss = losses["loss_actor"] + losses["loss_qvalue"] + losses["loss_alpha"]
            total_loss.backward()
        self.optimizer.step()
        for target_updater in self.target_updaters:
            target_updater.step()


def _build_loss_module(stage: SubtaskTeacherStage) -> SACLoss:
    input_size = stage.actor_network.input_size
    action_size = stage.actor_network.action_size
    actor_widths = list(stage.policy.config.network.hidden)
    actor_mlp = MLP(input_size, 2 * action_size, num_cells=actor_widths, activation_class=nn.ReLU)
    actor_module = TensorDictModule(nn.Sequential(actor_mlp, NormalParamExtractor()), ["inputs"], ["loc", "scale"])
    actor = ProbabilisticActor(actor_module, ["loc", "scale"], distribution_class=TanhNormal, return_log_prob=True)
    critic_mlp = MLP(input_size + action_size, 1, num_cells=list(stage.sac.critic_hidden), activation_class=nn.ReLU)
    loss_module = SACLoss(actor, ValueOperator(critic_mlp, ["inputs", "action"]), target_entropy=-action_size)
    loss_module.make_value_estimator(gamma=stage.sac.discount)
    return loss_module


def _select_transitions(batch: Mapping[str, Tensor], subtask_index: int) -> TensorDict:
    """Return one subtask's row of `batch`, under TorchRL's keys."""
    columns = {key: column[subtask_index] for key, column in batch.items()}
    is_terminal = columns["terminal"].unsqueeze(-1)
    next_step = {
        "inputs": columns["next_inputs"],
        "reward": columns["reward"].unsqueeze(-1),
        "done": is_terminal,
        "terminated": is_terminal,
    }
    return TensorDict({"inputs": columns["inputs"], "action": columns["action"], "next": next_step}, len(is_terminal))
