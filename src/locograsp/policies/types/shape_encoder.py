"""A pre-trained point-cloud encoder, stored as a policy file so that later stages can load it."""

from dataclasses import dataclass

from locograsp.networks.pointnet import PointNet2, PointNetConfig
from locograsp.policies.policy import Policy, PolicyConfig


@dataclass(kw_only=True)
class ShapeEncoderPolicyConfig(PolicyConfig):
    """The config of a `ShapeEncoderPolicy`.

    Args:
        shape_encoder: The sizes of the PointNet++.
    """

    shape_encoder: PointNetConfig


class ShapeEncoderPolicy(Policy[ShapeEncoderPolicyConfig]):
    """Maps an object's surface points to its shape features. It does not act."""

    type_id = "shape_encoder"
    config_class = ShapeEncoderPolicyConfig

    def __init__(self, config: ShapeEncoderPolicyConfig) -> None:
        """Build the PointNet++."""
        super().__init__(config)
        self.shape_encoder = PointNet2(config.shape_encoder)
