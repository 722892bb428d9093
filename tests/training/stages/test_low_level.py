"""The two losses of regularized online adaptation."""

import pytest
import torch

from locograsp.training.stages.low_level import compute_latent_distance


def test_each_adaptation_term_trains_only_its_own_encoder():
    privileged_latent = torch.tensor([[3.0, 4.0]], requires_grad=True)
    estimated_latent = torch.zeros(1, 2, requires_grad=True)
    regularization_loss = 0.1 * compute_latent_distance(privileged_latent, estimated_latent)
    loss = regularization_loss + compute_latent_distance(estimated_latent, privileged_latent)
    loss.backward()
    assert loss.item() == pytest.approx(5.5)
    assert privileged_latent.grad[0].tolist() == pytest.approx([0.06, 0.08])
    assert estimated_latent.grad[0].tolist() == pytest.approx([-0.6, -0.8])
