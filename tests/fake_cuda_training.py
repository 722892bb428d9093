"""Trains both systems briefly on a fake GPU: `python fake_cuda_training.py FLAG...`.

It fails if the host would wait for the GPU while a task on the GPU collects a rollout.
"""

import sys

from fake_cuda import install_fake_cuda, synchronizations

from locograsp.cli.main import main
from locograsp.tasks.task import Task
from locograsp.training.data.rollouts import RolloutDataModule

CHECKED_ROLLOUT_MESSAGE = "collected a rollout on the GPU without synchronizing"


def install_synchronization_check():
    original_step = Task._step
    original_collect_rollout = RolloutDataModule.collect_rollout
    synchronizations_until_last_step = []

    def step_task(task, tensordict):
        next_step = original_step(task, tensordict)
        synchronizations_until_last_step[:] = synchronizations
        return next_step

    def collect_rollout(data):
        synchronizations.clear()
        rollout = original_collect_rollout(data)
        if data.task.device.type == "cuda":
            assert not synchronizations_until_last_step, synchronizations_until_last_step
            # The finished worlds are found only after the last step.
            assert synchronizations[0].startswith("nonzero in find_true_indices"), synchronizations
            print(CHECKED_ROLLOUT_MESSAGE)
        return rollout

    Task._step = step_task
    RolloutDataModule.collect_rollout = collect_rollout


if __name__ == "__main__":
    install_fake_cuda()
    install_synchronization_check()
    for system in ("vbc", "slim"):
        assert main(["train", "--system", system, "experiment=smoke", *sys.argv[1:]]) == 0
