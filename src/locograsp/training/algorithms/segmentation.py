"""Supervised learning of a network that predicts each pixel's class and depth from an RGB image."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from locograsp.control.segmentation_classes import (
    CLASS_COUNT,
    FIRST_BASKET_CLASS,
    FIRST_CUBE_CLASS,
    NEARNESS_CHANNEL,
    convert_depth_to_nearness,
)
from locograsp.training.algorithms.optimization import OptimizationLoop, TrainingMetrics
from locograsp.training.algorithms.replay import split_sample_counts
from locograsp.training.algorithms.schedules import compute_linear_ramp
from locograsp.utils import distributed

# A distant cube covers two pixels, and missing it costs as much as missing a near one. So weights grow with depth.
MAX_WEIGHTED_DEPTH = 2.0  # m
BASKET_WEIGHT_PER_METER = 1.0
CUBE_WEIGHT_PER_METER = 6.0
OBJECT_DEPTH_WEIGHT = 1.1
BACKGROUND_DEPTH_WEIGHT = 0.1
DEPTH_LOSS_WEIGHT = 0.2
MAX_GRADIENT_NORM = 0.1
PRETRAINING_LR_DROP = 0.75  # of the initial learning rate, over the second half of the pretraining
RUN_LR_DROP = 0.24  # of the initial learning rate, over the whole run

# From a count to that many `uint8` images, with their class ids and their depth in m.
ImageSampler = Callable[[int], tuple[Tensor, Tensor, Tensor]]


@dataclass
class SegmentationTrainingConfig:
    """The supervised training of the segmentation network, on stored poses that are rendered with new appearances.

    Args:
        alone: In this first fraction of the run, only the segmentation network is trained.
        early_updates: The segmentation network takes this many optimizer steps per rollout while it is trained alone.
        updates: The segmentation network takes this many optimizer steps per rollout once the actor is trained too.
        batch_size: Each optimizer step of the segmentation network uses this many images.
        lr: This is the initial learning rate of the segmentation network.
        shift: The camera of a training image is translated by up to this distance along each axis, in m.
        turn: The camera of a training image is rotated by up to this angle about each axis, in rad.
        zoom: The focal length of a training image is changed by up to this fraction.
    """

    alone: float = 0.15
    early_updates: int = 320
    updates: int = 24
    batch_size: int = 32
    lr: float = 4e-3
    shift: float = 0.012
    turn: float = 0.07
    zoom: float = 0.05


class SegmentationLearner:
    """Updates the segmentation network. It is no `nn.Module`, because the stage owns the parameters."""

    compiled_methods = ("compute_losses",)

    def __init__(
        self, network: nn.Module, config: SegmentationTrainingConfig, loop: OptimizationLoop, group_index: int
    ) -> None:
        """Train `network`, whose parameters are the optimizer's group `group_index`."""
        self.network = network
        self.config = config
        self.loop = loop
        self.group_index = group_index

    def is_pretraining(self, progress: float) -> bool:
        """Return whether only this network is trained at `progress`."""
        return progress < self.config.alone

    def compute_losses(self, images: Tensor, class_ids: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weighted cross entropy and the weighted depth error. The labels have the output's resolution."""
        with self.loop.use_mixed_precision():
            maps = self.network(images)
        logits = maps[..., :CLASS_COUNT]
        is_true_class = class_ids.unsqueeze(-1) == torch.arange(CLASS_COUNT, device=class_ids.device)
        cross_entropy = logits.logsumexp(-1) - torch.where(is_true_class, logits, 0).sum(-1)
        is_object = class_ids >= FIRST_BASKET_CLASS
        object_weight = torch.where(class_ids >= FIRST_CUBE_CLASS, CUBE_WEIGHT_PER_METER, BASKET_WEIGHT_PER_METER)
        class_weight = 1 + depth.clamp(max=MAX_WEIGHTED_DEPTH) * torch.where(is_object, object_weight, 0)
        depth_weight = torch.where(is_object, OBJECT_DEPTH_WEIGHT, BACKGROUND_DEPTH_WEIGHT)
        depth_error = (maps[..., NEARNESS_CHANNEL] - convert_depth_to_nearness(depth)).abs()
        return (class_weight * cross_entropy).mean(), (depth_error * depth_weight).mean()

    def update_network(self, sample_images: ImageSampler, progress: float) -> TrainingMetrics:
        """Take this iteration's optimizer steps on images from `sample_images`, and return the mean losses."""
        config = self.config
        pretraining_drop = PRETRAINING_LR_DROP * compute_linear_ramp(progress, config.alone / 2, config.alone)
        self.loop.set_learning_rate(self.group_index, config.lr * (1 - pretraining_drop - RUN_LR_DROP * progress))
        update_count = config.early_updates if self.is_pretraining(progress) else config.updates
        if not update_count:
            return {}
        batch_size = distributed.divide_across_ranks(config.batch_size)
        losses = []
        for image_count in split_sample_counts(update_count, batch_size):
            batches = [tensor.split(batch_size) for tensor in sample_images(image_count)]
            for images, class_ids, depth in zip(*batches, strict=True):
                # Compiled code would specialize on each view's offset, so it gets copies.
                class_loss, depth_loss = self.compute_losses(images.clone(), class_ids.clone(), depth.clone())
                self.loop.step_optimizer(class_loss + DEPTH_LOSS_WEIGHT * depth_loss, MAX_GRADIENT_NORM)
                losses.append(torch.stack((class_loss, depth_loss)).detach())
        class_loss, depth_loss = torch.stack(losses).mean(0)
        return {"perception/segmentation_loss": class_loss, "perception/depth_loss": depth_loss}
