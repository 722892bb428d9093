"""The HTTP server of the operator page and of the Python client's API. It listens on loopback only."""

import hmac
import io
import math
import secrets
import socket
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from string import Template
from typing import override
from urllib.parse import parse_qs, urlsplit

import msgspec
import numpy as np
from PIL import Image

from locograsp_deploy.common.instruction import USAGE_HINT, parse_instruction
from locograsp_deploy.common.states import ControlState
from locograsp_deploy.errors import InputError
from locograsp_deploy.operator.fault_log import FaultLog
from locograsp_deploy.runtime.recorder import Recorder
from locograsp_deploy.runtime.task_executor import TaskExecutor
from locograsp_deploy.runtime.tasks import RobotTask, TaskRequest

QueryParameters = dict[str, list[str]]
MAX_BODY_BYTES = 4096
MAX_TASK_NUMBER_DIGITS = 9
MAX_QUOTED_INSTRUCTION_LENGTH = 80
TOKEN_BYTES = 24
NONCE_BYTES = 16
MASK_RGB = np.array((0, 255, 120))
JPEG_QUALITY = 85
SOCKET_TIMEOUT_S = 5
STATUS_DELAY_S = 0.1  # This paces the page's polling, because browsers throttle timers in a background tab.
POLLING_TIMEOUT_S = 2.0  # A client that has not requested the status for this long is taken to be gone.
FINAL_STATUS_PERIOD_S = 0.3  # for further clients to read the final status after the first has
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src blob:; frame-ancestors 'none'; "
    "script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'"
)


def _read_static_file(name: str) -> str:
    return files("locograsp_deploy.operator").joinpath("static", name).read_text("utf-8")


def render_page(nonce: str) -> bytes:
    """Return the page with its style sheet and script inlined, so that they need no token of their own."""
    template = Template(_read_static_file("page.html"))
    page = template.substitute(nonce=nonce, style=_read_static_file("page.css"), script=_read_static_file("page.js"))
    return page.encode()


def encode_preview(rgb: np.ndarray, mask: np.ndarray | None) -> bytes:
    """Return `rgb`, `(height, width, 3)`, as a JPEG in which the pixels of `mask` are blended with `MASK_RGB`."""
    if mask is not None:
        rgb = np.where(mask[..., None], (rgb + MASK_RGB) // 2, rgb)
    jpeg = io.BytesIO()
    Image.fromarray(rgb.astype(np.uint8)).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return jpeg.getvalue()


def _check_example_instruction(instruction: str) -> None:
    try:
        parse_instruction(instruction)
    except InputError as error:
        raise InputError(f"example_instruction={instruction[:MAX_QUOTED_INSTRUCTION_LENGTH]!r}: {error}") from error


class OperatorRequestHandler(BaseHTTPRequestHandler):
    """Authorizes one request, and routes it to the task executor."""

    server: "OperatorHttpServer"
    timeout = SOCKET_TIMEOUT_S

    def do_GET(self) -> None:
        """Handle a request for the page, the status or an image."""
        self._handle_request()

    def do_POST(self) -> None:
        """Handle a command."""
        self._handle_request()

    @override
    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because each request line contains the token."""

    def _handle_request(self) -> None:
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        if not self._is_authorized(query):
            self._send_json({"error": "open the address that `run` printed, with its token"}, HTTPStatus.FORBIDDEN)
            return
        try:
            self._route_request(url.path, query)
        except InputError as error:
            self._send_json({"error": self.server.replace_example(str(error))}, HTTPStatus.BAD_REQUEST)

    def _is_authorized(self, query: QueryParameters) -> bool:
        # Any port is accepted, so that an SSH tunnel works. Other host names are refused to prevent DNS rebinding.
        host = self.headers.get("Host", "")
        is_local = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
        is_same_origin = self.headers.get("Origin") in (None, f"http://{host}")
        token = query.get("token", [""])[0]
        return is_local and is_same_origin and hmac.compare_digest(token.encode(), self.server.token.encode())

    def _route_request(self, path: str, query: QueryParameters) -> None:
        executor = self.server.executor
        match self.command, path.split("/")[1:]:
            case "GET", [""]:
                nonce = secrets.token_hex(NONCE_BYTES)
                self._send_body(render_page(nonce), "text/html; charset=utf-8", nonce=nonce)
            case "GET", ["status"]:
                self._send_status(query)
            case "GET", ["camera", camera_name]:
                self._send_image(camera_name)
            case "POST", ["stop"]:
                self._send_json({"confirmed": executor.stop_robot()})
            case "POST", ["finish"]:
                executor.request_finish()
                self._send_json({})
            case "POST", ["resume"]:
                self._send_json({"number": executor.resume_task()})
            case "POST", ["task"]:
                self._send_json({"number": executor.start_task(self._read_task())})
            case _:
                self._send_json({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)

    def _read_task(self) -> RobotTask:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise InputError(f"a request may have {MAX_BODY_BYTES} bytes; shorten it")
        try:
            return msgspec.json.decode(self.rfile.read(int(length)), type=TaskRequest)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"that is not a task: {error}") from error

    def _send_body(
        self, body: bytes, content_type: str, http_status: HTTPStatus = HTTPStatus.OK, nonce: str = "-"
    ) -> None:
        self.send_response(http_status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", CONTENT_SECURITY_POLICY.format(nonce=nonce))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "same-origin")
        self.end_headers()
        self.wfile.write(body)

    def _send_json(self, value: object, http_status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send_body(msgspec.json.encode(value), "application/json", http_status)

    def _send_image(self, camera_name: str) -> None:
        camera_feed = self.server.executor.camera_feed
        frame = camera_feed.get_preview_frame(camera_name)
        if frame is None or frame.rgb is None:
            self._send_body(b"", "image/jpeg", HTTPStatus.NO_CONTENT)
        else:
            self._send_body(encode_preview(frame.rgb, camera_feed.masks.get(camera_name)), "image/jpeg")

    def _send_status(self, query: QueryParameters) -> None:
        if "paced" in query:
            time.sleep(STATUS_DELAY_S)
        watching = query.get("watching", [""])[0]
        is_task_number = watching.isdecimal() and len(watching) <= MAX_TASK_NUMBER_DIGITS
        status = self.server.get_status(int(watching) if is_task_number else None)
        self._send_json(status)
        self.server.record_status_reply(is_final=status["state"] == ControlState.OFF)


class OperatorHttpServer(ThreadingHTTPServer):
    """Serves the page and the API from a background thread, until `shutdown`.

    Attributes:
        executor: The task executor that receives the commands.
        token: The secret that every request must carry.
        url: The page's address, with the token.
    """

    def __init__(self, executor: TaskExecutor, port: int, recorder: Recorder | None = None) -> None:
        """Listen on `port`, or on a free one if it is 0. The status lists the faults that occur from now on."""
        self.executor = executor
        self.token = secrets.token_urlsafe(TOKEN_BYTES)
        self._recorder = recorder
        self._fault_log = FaultLog()
        self._status_reply_time = -math.inf
        self._final_status_sent = threading.Event()
        self._example_instruction = executor.setup.config.example_instruction
        if self._example_instruction is not None:
            _check_example_instruction(self._example_instruction)
        try:
            super().__init__(("127.0.0.1", port), OperatorRequestHandler)
        except OSError as error:
            raise InputError(f"the page cannot have port {port} ({error.strerror}); choose another --port") from error
        self.url = f"http://127.0.0.1:{self.server_port}/?token={self.token}"
        executor.event_listeners.append(self._fault_log.add_event)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def get_status(self, watched_task_number: int | None) -> dict[str, object]:
        """Return the executor's status, with the faults, the recorder's error and the example instruction."""
        with self.executor.condition:  # The faults must be those of the same status message as the state.
            return self.executor.get_status(watched_task_number) | {
                "faults": list(self._fault_log.entries),
                "recording_error": self._recorder.error if self._recorder else None,
                "example_instruction": self._example_instruction,
            }

    def record_status_reply(self, is_final: bool) -> None:
        """Note that a client has been sent the status. `is_final` says whether its state was `off`."""
        self._status_reply_time = time.monotonic()
        if is_final:
            self._final_status_sent.set()

    def replace_example(self, message: str) -> str:
        """Return `message` with the instruction parser's generic example replaced by the deployment file's."""
        if self._example_instruction is None:
            return message
        return message.replace(USAGE_HINT, f'say, for example, "{self._example_instruction}"')

    @override
    def shutdown(self) -> None:
        """Stop serving, after any polling client has read the state `off`, which tells it that the link is not lost."""
        has_client = time.monotonic() - self._status_reply_time < POLLING_TIMEOUT_S
        if has_client and self._final_status_sent.wait(POLLING_TIMEOUT_S):
            time.sleep(FINAL_STATUS_PERIOD_S)
        super().shutdown()

    @override
    def handle_error(
        self, request: socket.socket | tuple[bytes, socket.socket], client_address: tuple[str, int]
    ) -> None:
        """Report an exception in a handler, unless it is only that the client disconnected."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)
