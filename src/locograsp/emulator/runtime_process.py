"""The unchanged runtime in a process of its own."""

import re
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from locograsp.errors import InputError
from locograsp_deploy.client import Robot as RobotClient

PAGE_URL_PATTERN = re.compile(r"http://127\.0\.0\.1:\d+/\?token=[\w-]+")


class RuntimeProcess:
    """Runs `locograsp-deploy run`. Leaving its `with` block has the robot sit down, and waits for the process.

    Attributes:
        process: The process, which leads its own process group.
        lines: Its standard output and errors so far.
        url: The address of its operator page, or an empty string until it has printed that.
    """

    def __init__(
        self,
        deployment_file: Path,
        echo_line: Callable[[str], None] | None,
        arguments: Sequence[str] = (),
        python: str = sys.executable,
    ) -> None:
        """Start the process. It records into the directory of `deployment_file`.

        Args:
            deployment_file: The deployment file.
            echo_line: A function that receives each line of the output, or None.
            arguments: Further arguments of `run`.
            python: The interpreter.
        """
        command = [python, "-m", "locograsp_deploy", "run", str(deployment_file), "--yes", "--port=0"]
        command += [f"--record={deployment_file.parent}", *arguments]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
        )
        self.lines: list[str] = []
        self.url = ""
        self._echo_line = echo_line
        self._startup_ended = threading.Event()
        self._reader_thread = threading.Thread(target=self._read_output, daemon=True)
        self._reader_thread.start()

    def __enter__(self) -> Self:
        """Return the process, which is already running."""
        return self

    def __exit__(self, *exception_info: object) -> None:
        """Send SIGTERM, and wait for the process to end."""
        self.process.terminate()
        self.wait_for_exit()

    def connect_client(self) -> RobotClient:
        """Wait until the robot has stood up or failed to, and return a client of the runtime."""
        self._startup_ended.wait()
        if not self.url:
            last_line = self.lines[-1] if self.lines else "it printed nothing"
            raise InputError(f"the runtime did not start: {last_line}")
        return RobotClient(self.url)

    def wait_for_exit(self, timeout_s: float | None = None) -> int:
        """Wait until the process has ended and `lines` is complete, and return the exit status."""
        exit_status = self.process.wait(timeout_s)
        self._reader_thread.join()
        return exit_status

    def _read_output(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as output:
            for raw_line in output:
                line = raw_line.rstrip()
                self.lines.append(line)
                if self._echo_line is not None:
                    self._echo_line(line)
                url_match = PAGE_URL_PATTERN.search(line)
                if url_match:
                    self.url = url_match[0]
                    self._startup_ended.set()
        self._startup_ended.set()
