"""Runs periodic loops: each in its own thread by the wall clock, or in turn by an emulator's clock."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from locograsp_deploy.address import Address
from locograsp_deploy.transport.rpc import RpcClient

TIME_TOLERANCE_S = 1e-6  # for the rounding error of a sum of periods
EMULATOR_TIMEOUT_S = 30.0
REAL_TIME_PRIORITY = 20
MIN_SLEEP_FRACTION = 0.05  # of the period, so that a late real-time loop does not starve other threads


class PeriodicLoop(NamedTuple):
    """A function `step` that is called with the current time, in s, once every `period_s`."""

    period_s: float
    step: Callable[[float], None]


class WallClock:
    """The clock of a real robot. Each loop runs in its own thread, with real-time priority if that is permitted."""

    def get_time(self) -> float:
        """Return the monotonic time, in s."""
        return time.monotonic()

    def run(self, loops: Sequence[PeriodicLoop], should_continue: Callable[[], bool]) -> None:
        """Run `loops` until `should_continue` returns False. An exception in one ends them all, and is raised here."""
        stop_event = threading.Event()

        def run_loop(loop: PeriodicLoop) -> None:
            _request_real_time_priority()
            due_time = self.get_time()
            while should_continue() and not stop_event.is_set():
                loop.step(self.get_time())
                due_time = max(due_time + loop.period_s, self.get_time())  # A late loop does not catch up in a burst.
                time.sleep(max(due_time - self.get_time(), MIN_SLEEP_FRACTION * loop.period_s))

        with ThreadPoolExecutor(len(loops)) as pool:
            futures = [pool.submit(run_loop, loop) for loop in loops]
            wait(futures, return_when=FIRST_COMPLETED)
            stop_event.set()
        for future in futures:
            future.result()


class LockstepClock:
    """The clock of an emulator. Time passes only while every loop waits, so a slow computer changes nothing."""

    def __init__(self, address: Address) -> None:
        """Connect to the emulator's clock at `address`."""
        self._emulator = RpcClient(address, float)
        self._time: float | None = None

    def get_time(self) -> float:
        """Return the emulator's time, in s."""
        if self._time is None:
            return self._advance_emulator(0.0)
        return self._time

    def run(self, loops: Sequence[PeriodicLoop], should_continue: Callable[[], bool]) -> None:
        """Run `loops` in this thread until `should_continue` returns False."""
        self._time = self.get_time()
        due_times = [self._time] * len(loops)
        while should_continue():
            for index, loop in enumerate(loops):
                if due_times[index] <= self._time + TIME_TOLERANCE_S:
                    loop.step(self._time)
                    due_times[index] += loop.period_s
            self._time = self._advance_emulator(min(due_times))

    def _advance_emulator(self, target_time: float) -> float:
        """Let the emulator step towards `target_time`, if that is in its future, and return the time it reached."""
        return self._emulator.send_and_receive(target_time, EMULATOR_TIMEOUT_S)


def _request_real_time_priority() -> None:
    with suppress(AttributeError, OSError):  # It needs Linux, and CAP_SYS_NICE or an rtprio limit.
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(REAL_TIME_PRIORITY))
