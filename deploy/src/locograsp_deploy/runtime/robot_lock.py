"""The lock that keeps two runtimes on one computer from driving the same legs or arm."""

import fcntl
import hashlib
import os
from multiprocessing.reduction import DupFd
from pathlib import Path
from typing import Protocol

from locograsp_deploy.drivers import Driver
from locograsp_deploy.errors import InputError
from locograsp_deploy.setup import ROBOT_PARTS, DeploymentSetup

LOCK_DIRECTORY = Path("/tmp")  # not TMPDIR, which may differ between users and shells
PID_WIDTH = 10  # bytes
DIGEST_LENGTH = 16  # hexadecimal digits in the name of a lock file
ALL_USERS_MODE = 0o666


class _DescriptorHandle(Protocol):
    """What `DupFd` returns: a picklable reference to a file descriptor."""

    def detach(self) -> int: ...


def _open_lock_file(path: Path) -> int:
    """Open `path`, creating it so that any other user of this computer can lock it later."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    os.fchmod(descriptor, ALL_USERS_MODE)
    return descriptor


class RobotLock:
    """An exclusive `flock` on the legs and on the arm of one robot.

    A child process that is given this object shares the lock. The kernel releases it when the last process that
    shares it has ended, so a killed runtime leaves no stale lock.
    """

    def __init__(self, setup: DeploymentSetup) -> None:
        """Acquire both locks, or raise `InputError` naming the device and the process that holds it."""
        self._descriptors: list[int] = []
        try:
            for part in ROBOT_PARTS:
                self._acquire_device_lock(setup.driver(part))
        except BaseException:
            self.close()
            raise

    def _acquire_device_lock(self, driver: Driver) -> None:
        device_id = driver.get_device_id()
        digest = hashlib.sha256(f"{driver.machine} {device_id}".encode()).hexdigest()[:DIGEST_LENGTH]
        descriptor = _open_lock_file(LOCK_DIRECTORY / f"locograsp-robot-{digest}.lock")
        self._descriptors.append(descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            owner_pid = os.pread(descriptor, PID_WIDTH, 0).strip()
            owner = f" (process {int(owner_pid)})" if owner_pid.isdigit() else ""
            raise InputError(
                f"another locograsp-deploy{owner} is using the {driver.machine} at {device_id}; "
                "end it with Ctrl-C, and wait until the robot has sat down"
            ) from error
        os.pwrite(descriptor, str(os.getpid()).ljust(PID_WIDTH).encode(), 0)

    def __getstate__(self) -> list[_DescriptorHandle]:
        """Return handles with which a spawned process inherits the locked descriptors."""
        return [DupFd(descriptor) for descriptor in self._descriptors]

    def __setstate__(self, handles: list[_DescriptorHandle]) -> None:
        """Adopt the descriptors that the parent process passed."""
        self._descriptors = [handle.detach() for handle in handles]

    def close(self) -> None:
        """Release this process's share of the lock."""
        while self._descriptors:
            os.close(self._descriptors.pop())
