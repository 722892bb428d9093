"""A slow or lost tracker, on a tracking service that the test runs."""

import math
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from harness import wait_until

from locograsp_deploy.client import TaskError
from locograsp_deploy.runtime import preflight
from locograsp_deploy.transport.messages import TrackingRequests
from locograsp_deploy.transport.rpc import RpcServer

TRACKER_DELAY_S = 0.5  # This exceeds the cameras' latency on a busy computer too.


def track_slowly(requests):
    time.sleep(TRACKER_DELAY_S)
    return {name: np.ones(request.rgb.shape[:2], bool) for name, request in requests.items()}


@contextmanager
def serve_slow_tracker():
    """Yield the loopback address of a tracker, which stops listening afterwards."""
    stop_requested = threading.Event()
    with closing(RpcServer("tcp://127.0.0.1:*", TrackingRequests, track_slowly)) as server:
        address = server.socket.last_endpoint.decode().removeprefix("tcp://")
        thread = threading.Thread(target=server.run, args=(lambda: not stop_requested.is_set(),), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            stop_requested.set()
            thread.join()


def test_check_refuses_a_slow_tracker(make_harness, run_deploy_cli, monkeypatch):
    # On a busy computer, this earlier check would refuse first.
    monkeypatch.setattr(preflight, "LOW_LEVEL_BUDGET_S", math.inf)
    harness = make_harness(tracker=True)
    with serve_slow_tracker() as address:
        harness.edit_deployment_file(tracker={"address": address})
        # In lock-step, nothing is refused for being slow.
        harness.deployment_file.write_text(harness.deployment_file.read_text().replace("clock:", "# clock:"))
        _, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert "takes longer, mostly in the tracker" in errors
    assert not harness.emulator.legs.packet_count


@pytest.mark.extended
def test_a_lost_tracker_holds_the_robot(make_harness):
    harness = make_harness(tracker=True)
    with serve_slow_tracker() as address:
        harness.edit_deployment_file(tracker={"address": address})
        client = harness.start_runtime()
    with pytest.raises(TaskError, match="the tracker"):
        client.pick("head", 0.5, 0.5)
    faults = wait_until(lambda: client.status()["faults"])
    assert faults[0]["fault"] == "tracker_lost"
    assert client.status()["state"] == "hold"
