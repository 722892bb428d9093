"""Batches of generated point clouds, for pretraining the shape encoder."""

from functools import partial
from typing import override

import torch
from tensordict import TensorDictBase

from locograsp.objects.descriptors import make_labeled_point_clouds
from locograsp.objects.procedural import generate_objects
from locograsp.tasks.stages import StageDefinition
from locograsp.training.data.base import TRAINING_SEED_OFFSET, SingleBatchLoader, StageDataModule
from locograsp.utils import distributed


class ShapeDataModule(StageDataModule):
    """Samples augmented point clouds. A batch has `points`, `(batch, point_count, 3)` in m, and `category`."""

    def __init__(
        self,
        definition: StageDefinition,
        num_objects: int = 2048,
        batch_size: int = 48,
        stretch: float = 0.15,
        seed: int = 0,
    ) -> None:
        """Configure the point clouds.

        Args:
            definition: This is the stage's registration.
            num_objects: This many objects are generated for training.
            batch_size: Each iteration uses this many point clouds.
            stretch: Each cloud is scaled by up to this fraction along each axis, so that none can be memorized.
            seed: This is the seed of the generated objects.
        """
        super().__init__(definition, seed)
        self.num_objects = num_objects
        self.batch_size = batch_size
        self.stretch = stretch

    @override
    def train_dataloader(self) -> SingleBatchLoader:
        clouds = make_labeled_point_clouds(generate_objects(self.num_objects, TRAINING_SEED_OFFSET + self.seed))
        return SingleBatchLoader(partial(self.sample_batch, clouds))

    def sample_batch(self, clouds: TensorDictBase) -> TensorDictBase:
        """Return this rank's part of a batch of `clouds`, each stretched and randomly mirrored in x and y."""
        count = distributed.divide_across_ranks(self.batch_size)
        self.step_count += count * distributed.get_world_size()
        batch = clouds[torch.randint(len(clouds), (count,))]
        scale = torch.empty(count, 1, 3).uniform_(1 - self.stretch, 1 + self.stretch)
        scale[..., :2] *= torch.randn(count, 1, 2).sign()
        return batch.set("points", batch["points"] * scale)
