"""The latest camera frames and masks, which tasks and the operator page's preview share."""

import math
import time
from contextlib import suppress

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.runtime.service_clients import FaultError, ServiceClients
from locograsp_deploy.transport.messages import CameraFrame

PREVIEW_PERIOD_S = 0.2  # between frames for the page while no task reads the cameras
CAMERA_RETRY_PERIOD_S = 1.0  # This is longer, because each request to a lost camera blocks until its timeout.
VIEWER_TIMEOUT_S = 2.0  # Previews end this long after the page's last image request.


class CameraFeed:
    """Captures frames in the executor's thread, and gives the latest to any thread.

    Attributes:
        masks: The selected object's mask in each camera, while a task tracks one.
        error: Why the latest capture failed, or None if it succeeded.
    """

    def __init__(self, services: ServiceClients) -> None:
        """Read the cameras of `services`."""
        self.masks: NamedArrays = {}
        self.error: str | None = None
        self._services = services
        self._frames: dict[str, CameraFrame] = {}
        self._capture_time = -math.inf
        self._view_time = -math.inf

    def capture_frames(self, include_rgb: bool = True) -> dict[str, CameraFrame]:
        """Return a new frame from each camera, with RGB if `include_rgb` is set or the page shows it."""
        try:
            self._frames = self._services.capture_frames(include_rgb or self._has_viewer())
        except FaultError as error:
            self._frames = {}
            self.error = str(error)
            raise
        finally:
            self._capture_time = time.monotonic()
        self.error = None
        return self._frames

    def refresh_preview(self) -> None:
        """Capture frames if the page shows them and no task has captured any lately. This may block."""
        period_s = CAMERA_RETRY_PERIOD_S if self.error else PREVIEW_PERIOD_S
        if self._has_viewer() and time.monotonic() - self._capture_time > period_s:
            with suppress(FaultError):  # The attribute `error` reports it.
                self.capture_frames()

    def get_preview_frame(self, camera_name: str) -> CameraFrame | None:
        """Return the camera's latest frame if it is recent, and keep previews running for `VIEWER_TIMEOUT_S`."""
        self._view_time = time.monotonic()
        if self._view_time - self._capture_time > VIEWER_TIMEOUT_S:
            return None
        return self._frames.get(camera_name)

    def _has_viewer(self) -> bool:
        return time.monotonic() - self._view_time < VIEWER_TIMEOUT_S
