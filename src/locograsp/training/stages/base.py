"""The base classes of all stages."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, override

import torch
from lightning import LightningModule
from lightning.pytorch.core.optimizer import LightningOptimizer
from tensordict import TensorDictBase
from torch import Tensor, nn

from locograsp.errors import InputError
from locograsp.policies.hierarchical import HierarchicalPolicy
from locograsp.policies.policy import EnvironmentModules, Policy, copy_frozen_weights
from locograsp.policies.serialization import load_policy
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.sim.engines import SimConfig
from locograsp.tasks.stages import OptionValues, StageDefinition, UnusedOption
from locograsp.tasks.task import Task
from locograsp.training.algorithms.optimization import DivergenceError
from locograsp.training.data.base import StageDataModule
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.utils import distributed
from locograsp.utils.compilation import Compilable

DATA_STATE_KEY = "data"  # in a run checkpoint
INIT_ARGUMENT = "init"  # the constructor argument that names a policy to fine-tune


class Stage(LightningModule):
    """Trains `policy` on one batch per epoch. `training_step` updates it, and returns the metrics to log.

    A stage's constructor takes the DataModule as `data`. Each other argument becomes a `--model.*` option of `fit`.

    Attributes:
        data_class: The class of `data`.
        success_label: What the progress bar calls the metric `episode/success`.
        inherited_arguments: For each argument that fine-tuning takes from the `init` policy, its config field there.
        stages_included_in_init: The arguments that name earlier stages which the `init` policy already contains.
        policy: The result of the stage. Subclasses assign it.
        use_bfloat16: Whether the run and its device allow bfloat16. The run sets it.
    """

    data_class: ClassVar[type[StageDataModule]]
    success_label: ClassVar[str] = "success"
    inherited_arguments: ClassVar[Mapping[str, str]] = {}
    stages_included_in_init: ClassVar[tuple[str, ...]] = ()
    policy: Policy

    def __init__(self, data: StageDataModule, lr: float) -> None:
        """Train on the batches of `data`, with the initial learning rate `lr`."""
        super().__init__()
        self.automatic_optimization = False
        self.data = data
        self.lr = lr
        self.use_bfloat16 = False

    @classmethod
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        """Yield the stage's options that have no effect, given the other `values`."""
        if values.get(f"model.{INIT_ARGUMENT}"):
            for argument in cls.stages_included_in_init:
                yield UnusedOption(f"model.{argument}", "with --model.init, which includes the earlier stages")

    @property
    def definition(self) -> StageDefinition:
        """The stage's registration."""
        return self.data.definition

    @property
    def name(self) -> str:
        """The stage's name, as `system/name`."""
        return self.definition.name

    @property
    def progress(self) -> float:
        """The completed fraction of the run, from 0 to 1."""
        return self.current_epoch / (self.trainer.max_epochs or 1)

    @property
    def expert_share(self) -> float:
        """The fraction of the worlds that a scripted expert or a teacher controls in this iteration."""
        return 0.0

    def load_stage_policy[PolicyT: Policy](self, argument: str, path: str, policy_class: type[PolicyT]) -> PolicyT:
        """Load the frozen policy at `path`, the value of `argument`, which is `init` or names an earlier stage."""
        stage_name = self.name if argument == INIT_ARGUMENT else self.definition.earlier_stages[argument]
        policy = load_policy(path, stage_name)
        if not isinstance(policy, policy_class):
            raise InputError(f"--model.{argument} is a {policy.type_id} policy; give a {policy_class.type_id} policy")
        return policy

    def list_trainable_parameters(self) -> list[nn.Parameter]:
        """Return the parameters of `policy`, without those of the frozen earlier stages."""
        return [parameter for parameter in self.policy.parameters() if parameter.requires_grad]

    def set_learning_rate(self, group_index: int, lr: float) -> None:
        """Set the learning rate of one of the optimizer's parameter groups."""
        self._get_optimizer().param_groups[group_index]["lr"] = lr

    def step_optimizer(self, loss: Tensor, max_gradient_norm: float = 1.0) -> None:
        """Take one gradient step on `loss`. The gradient of each parameter group is clipped separately."""
        optimizer = self._get_optimizer()
        optimizer.zero_grad()
        self.manual_backward(loss)
        for group in optimizer.param_groups:
            norm = nn.utils.clip_grad_norm_(group["params"], max_gradient_norm, foreach=True)
            if not norm.isfinite():
                raise DivergenceError("the gradient is not finite")
        optimizer.step()

    def use_mixed_precision(self, enabled: bool = True) -> torch.autocast:
        """Return a context in which hidden layers run in bfloat16, if the run allows it. Weights stay float32."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled and self.use_bfloat16, cache_enabled=False)

    @override
    def on_train_start(self) -> None:
        # All ranks were initialized from one seed, and would otherwise explore identically.
        if distributed.get_rank():
            torch.manual_seed(torch.initial_seed() + distributed.get_rank())

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[DATA_STATE_KEY] = self.data.get_run_state()

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.data.load_run_state(checkpoint[DATA_STATE_KEY])

    def _get_optimizer(self) -> LightningOptimizer:
        optimizer = self.optimizers()
        assert isinstance(optimizer, LightningOptimizer), "a stage has one optimizer"
        return optimizer


class RolloutStage(Stage):
    """A stage that learns from rollouts of its task. Subclasses implement `select_action` and `training_step`.

    Attributes:
        excluded_next_keys: The observation groups that the stage never reads under `"next"`, which are not stored.
        uses_scripted_expert: Whether the stage asks the task for the `script` observation group.
    """

    data_class = RolloutDataModule
    excluded_next_keys: ClassVar[tuple[str, ...]] = ()
    uses_scripted_expert = False
    data: RolloutDataModule

    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        """Add the exploratory `action` to `step`, `(worlds,)`, with anything else that the update will read."""
        raise NotImplementedError

    def list_learners(self) -> list[Compilable]:
        """Return the learners that have methods to compile."""
        return []

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the modules that the task runs. By default they are those of `policy`."""
        return self.policy.get_environment_modules()

    def build_policy[PolicyT: HierarchicalPolicy](
        self, policy_class: type[PolicyT], earlier_policy: LowLevelPolicy | HierarchicalPolicy, **fields: Any
    ) -> PolicyT:
        """Build this stage's untrained policy on the robot and the frozen low level of `earlier_policy`.

        Args:
            policy_class: The policy type.
            earlier_policy: The result of an earlier stage.
            **fields: The fields that the policy type adds to its config.
        """
        earlier_config = earlier_policy.config
        common_fields: dict[str, Any] = {
            "task_id": self.definition.task_id,
            "stage": self.name,
            "robot": earlier_config.robot,
            "robot_description": earlier_config.robot_description,
            "joint_parameters": earlier_config.joint_parameters,
            "low_level": earlier_config.low_level,
        }
        policy = policy_class(policy_class.config_class(**(common_fields | fields)))
        copy_frozen_weights(earlier_policy.low_level, policy.low_level)
        return policy

    def make_task(self, sim: SimConfig, num_worlds: int, seed: int, modules: EnvironmentModules | None = None) -> Task:
        """Build the stage's task around `modules`, or around those of `get_environment_modules`."""
        modules = modules or self.get_environment_modules()
        return self.data.make_task(modules, sim, num_worlds, seed, self.uses_scripted_expert, self.use_bfloat16)

    def make_sample_task(self, modules: EnvironmentModules | None = None) -> Task:
        """Build one world, which checks the task's settings and gives its `observation_shapes` and `action_size`."""
        with torch.random.fork_rng(devices=[]):  # The initial weights must not depend on the sample.
            return self.make_task(self.data.sample_sim, 1, 0, modules)

    def make_training_task(self, num_worlds: int, seed: int) -> Task:
        """Build the environment that the rollouts come from."""
        task = self.make_task(self.data.sim, num_worlds, seed)
        task.progress = self.progress
        task.excluded_next_keys = self.excluded_next_keys
        task.restart_interval = 1 if task.device.type == "cpu" else self.data.horizon
        return task

    @override
    def on_train_epoch_start(self) -> None:
        task = self.data.task
        task.progress = self.progress
