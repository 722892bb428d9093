"""Pretrains the PointNet++, so that linear heads can read an object's category and dimensions from its features."""

from typing import override

import torch
from tensordict import TensorDictBase
from torch import nn

from locograsp.networks.pointnet import POINT_SCALE, PointNetConfig
from locograsp.objects.asset import CATEGORIES
from locograsp.objects.descriptors import DESCRIPTOR_COUNT, compute_shape_descriptors
from locograsp.policies.types.shape_encoder import ShapeEncoderPolicy, ShapeEncoderPolicyConfig
from locograsp.training.algorithms.optimization import ACTOR_GROUP, TrainingMetrics
from locograsp.training.algorithms.schedules import compute_lr_decay
from locograsp.training.data.shape_batches import ShapeDataModule
from locograsp.training.stages.base import Stage

CATEGORY_LOSS_WEIGHT = 0.2
LR_DECAY_FROM = 0.3  # of the run
FINAL_LR_FACTOR = 0.02


class ShapeEncoderStage(Stage):
    """Supervised learning of the shape features."""

    data_class = ShapeDataModule
    success_label = "accuracy"
    policy: ShapeEncoderPolicy

    def __init__(self, data: ShapeDataModule, network: PointNetConfig, lr: float = 3e-3) -> None:
        """Build an untrained shape encoder and its heads.

        Args:
            data: This is the source of the point clouds.
            network: These options set the sizes of the PointNet++.
            lr: This is the initial learning rate.
        """
        super().__init__(data, lr)
        config = ShapeEncoderPolicyConfig(task_id=self.definition.task_id, stage=self.name, shape_encoder=network)
        self.policy = ShapeEncoderPolicy(config)
        self.category_head = nn.Linear(network.features, len(CATEGORIES))
        self.descriptor_head = nn.Linear(network.features, DESCRIPTOR_COUNT)

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.lr, fused=True)

    @override
    def training_step(self, batch: TensorDictBase) -> TrainingMetrics:
        self.set_learning_rate(ACTOR_GROUP, self.lr * compute_lr_decay(self.progress, LR_DECAY_FROM, FINAL_LR_FACTOR))
        features = self.policy.shape_encoder(batch["points"])
        logits = self.category_head(features)
        descriptors = POINT_SCALE * compute_shape_descriptors(batch["points"])
        descriptor_error = (self.descriptor_head(features) - descriptors).abs().mean()
        category_loss = nn.functional.cross_entropy(logits, batch["category"])
        self.step_optimizer(CATEGORY_LOSS_WEIGHT * category_loss + descriptor_error)
        is_correct = logits.argmax(-1) == batch["category"]
        return {
            "episode/success": is_correct.float().mean(),
            "error/measurement_m": descriptor_error.detach() / POINT_SCALE,
        }
