"""The batched MLP, against one MLP at a time."""

import torch

from locograsp.networks.batched_mlp import BatchedMlp


def test_each_row_is_an_mlp_of_its_own():
    mlp = BatchedMlp(3, (4, 5, 2))
    inputs = torch.randn(3, 6, 4)
    for bias in mlp.biases:
        torch.nn.init.normal_(bias)
    outputs = mlp(inputs)
    for row in range(3):
        hidden = (inputs[row] @ mlp.weights[0][row] + mlp.biases[0][row]).relu()
        torch.testing.assert_close(outputs[row], hidden @ mlp.weights[1][row] + mlp.biases[1][row])


def test_a_group_is_one_network_with_a_one_hot_input():
    mlp = BatchedMlp(6, (4, 8, 2), group_size=3)
    inputs = torch.randn(5, 4)
    torch.nn.init.normal_(mlp.biases[0])
    outputs = mlp(inputs.expand(6, -1, -1))
    for row in range(6):
        first_weight = torch.cat((mlp.weights[0][row // 3], mlp.biases[0][:, 0]))
        one_hot = torch.eye(6)[row].expand(5, -1)
        hidden = (torch.cat((inputs, one_hot), -1) @ first_weight).relu()
        torch.testing.assert_close(outputs[row], hidden @ mlp.weights[1][row // 3])
