"""The distillation loss, and the augmentation that exchanges the basket's features between transitions."""

import torch
from tensordict import TensorDict
from torch.distributions import Normal, kl_divergence

from locograsp.training.stages.segmentation_student import compute_teacher_divergence, swap_features


def test_the_divergence_is_from_the_teacher_to_the_student():
    label = torch.randn(4, 10)
    mean = torch.randn(4, 10)
    std = torch.rand(4, 10) + 0.05
    expected = kl_divergence(Normal(label, 0.05), Normal(mean, std)).sum(-1)
    torch.testing.assert_close(compute_teacher_divergence(label, 0.05, mean, std), expected)


def test_swapping_changes_only_the_basket_features_of_the_chosen_transitions(slim_student):
    basket_mask = slim_student.perception.make_basket_feature_mask()
    is_basket_column = torch.nn.functional.pad(basket_mask, (1, 0))  # The first column stands for `proprio`.
    inputs = torch.rand(40, len(is_basket_column))
    transitions = TensorDict({"inputs": inputs.clone(), "next_inputs": inputs.clone()}, [40])
    swap_features(transitions, torch.arange(40) < 30, basket_mask)
    is_changed = transitions["inputs"] != inputs
    assert is_changed[:30].any()
    assert not is_changed[30:].any()
    assert not is_changed[:, ~is_basket_column].any()
    assert torch.equal(transitions["inputs"], transitions["next_inputs"])
