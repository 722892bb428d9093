"""The number of cores that a process uses."""

import os

import pytest

from locograsp.utils import cpu_threads


@pytest.mark.parametrize(("quota", "expected"), [("max 100000", 8), ("250000 100000", 3), ("1600000 100000", 8)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, expected):
    (tmp_path / "cpu.max").write_text(f"{quota}\n")
    monkeypatch.setattr(cpu_threads, "CGROUP_QUOTA_PATH", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    assert cpu_threads.count_allowed_cores() == expected
