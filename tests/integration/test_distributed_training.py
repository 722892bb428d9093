"""Several ranks on loopback, through Lightning's DDP and gloo."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import torch
from harness import wait_until
from training_helpers import FIT_LOW_LEVEL, SMOKE_ITERATION_STEPS, get_only_run

from locograsp.policies.serialization import load_policy
from locograsp.tasks.registry import list_system_stages

# The command itself, except that every rank saves its weights and its worlds' physics at the end of each stage.
RECORDING_SCRIPT = """
import os, torch
from locograsp.cli.main import main
from locograsp.training.stages.base import RolloutStage, Stage

def save_final_state(stage):
    physics = stage.data.task.articulation.physics_parameters if isinstance(stage, RolloutStage) else torch.rand(4)
    torch.save((stage.state_dict(), physics), f"{stage.name.replace('/', '-')}.{os.environ['RANK']}.pt")

Stage.on_train_end = save_final_state
raise SystemExit(max(main(["train", f"--system={system}", "experiment=smoke"]) for system in ("vbc", "slim")))
"""


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.mark.extended
def test_two_torchrun_nodes_keep_identical_weights_in_every_stage_on_different_worlds(run_cli):
    Path("record.py").write_text(RECORDING_SCRIPT)
    rendezvous_flags = ["--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={find_free_port()}"]
    command = [sys.executable, "-m", "torch.distributed.run", *rendezvous_flags]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    nodes = [subprocess.Popen([*command, f"--node-rank={rank}", "record.py"], env=environment) for rank in range(2)]
    assert [node.wait() for node in nodes] == [0, 0]
    for stage_name in (*list_system_stages("vbc"), *list_system_stages("slim")):
        file_stem = stage_name.replace("/", "-")
        weights, physics = torch.load(f"{file_stem}.0.pt")
        other_weights, other_physics = torch.load(f"{file_stem}.1.pt")
        torch.testing.assert_close(weights, other_weights, rtol=0, atol=0)
        assert len(physics) == 4
        assert not torch.equal(physics, other_physics)
        for name, tensor in load_policy(get_only_run(stage_name)).state_dict().items():
            assert torch.equal(tensor, weights[f"policy.{name}"])


@pytest.mark.extended
def test_two_ranks_listen_on_loopback_only_and_a_killed_rank_ends_a_job_that_one_rank_resumes(run_cli):
    flags = ["--trainer.devices=2", "--trainer.max_epochs=100000", "--save_every=0", "--compile=false"]
    command = [sys.executable, "-m", "locograsp", *FIT_LOW_LEVEL, *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as job, ExitStack() as cleanup:
        cleanup.callback(job.terminate)
        (checkpoint_path,) = wait_until(lambda: list(Path().glob("runs/*/*/*/last.ckpt")), 180)
        launcher = psutil.Process(job.pid)
        ranks = launcher.children()
        connections = [connection for process in (launcher, *ranks) for connection in process.net_connections("inet")]
        ranks[-1].send_signal(signal.SIGKILL)
        assert len(ranks) == 2
        assert job.wait(60) != 0
    listeners = [connection for connection in connections if connection.status == psutil.CONN_LISTEN]
    assert {listener.laddr.ip for listener in listeners} == {"127.0.0.1"}
    iteration_count = torch.load(checkpoint_path)["epoch"] + 3
    flags = [f"--trainer.max_epochs={iteration_count}", "--trainer.devices=1"]
    assert run_cli("fit", "--ckpt_path", checkpoint_path, *flags)[0] == 0
    assert load_policy(checkpoint_path.parent).training_metadata["steps"] == iteration_count * SMOKE_ITERATION_STEPS
