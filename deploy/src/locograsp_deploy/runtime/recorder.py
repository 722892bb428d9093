"""The recording of a run as an MCAP file of JSON messages, which Foxglove and `locograsp replay` open."""

import itertools
import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
from mcap.writer import Writer

from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import StatusMessage

RECORDING_FORMAT = 1
RECORDING_METADATA_KEY = "locograsp"
CONTROL_TOPIC = "/control"
EVENTS_TOPIC = "/events"
CHUNK_BYTES = 1 << 16  # This is about one second, which is what a power failure loses.
RECORDED_DECIMALS = 6
FieldValue = float | str | list[float]

logger = logging.getLogger(__name__)


def _find_unused_path(directory: Path) -> Path:
    """Return a path in `directory` that is named after the current time, with a suffix if that name is taken."""
    timestamp = time.strftime("%Y%m%d-%H%M%S")
    path = directory / f"{timestamp}.mcap"
    suffixes = itertools.count(1)
    while path.exists():
        path = directory / f"{timestamp}-{next(suffixes)}.mcap"
    return path


def _make_json_schema(value: FieldValue) -> dict[str, object]:
    if isinstance(value, list):
        return {"type": "array", "items": {"type": "number"}}
    return {"type": "number" if isinstance(value, float) else "string"}


class Recorder:
    """Writes the control loop's events and samples to a new file.

    Attributes:
        path: The file's path.
        error: The message of the write error that ended the recording, or None. The run continues regardless.
    """

    def __init__(self, directory: Path, setup: DeploymentSetup) -> None:
        """Create the file in `directory`, with metadata that identifies the export and the joints of `setup`."""
        manifest = setup.manifest
        directory.mkdir(parents=True, exist_ok=True)
        self.path = _find_unused_path(directory)
        self.error: str | None = None
        self._file = self.path.open("xb")
        self._writer = Writer(self._file, chunk_size=CHUNK_BYTES)
        self._channel_ids: dict[str, int] = {}
        self._epoch: float | None = None  # the Unix time at which the control loop's clock read zero
        metadata = {
            "robot": manifest.robot,
            "stage": manifest.stage,
            "fingerprint": manifest.fingerprint,
            "format": str(RECORDING_FORMAT),
            "joints": ",".join(joint.joint for joint in manifest.joints),
            "arm_period_s": str(setup.driver("arm").period),
        }
        with self._catch_write_error():
            self._writer.start()
            self._writer.add_metadata(RECORDING_METADATA_KEY, metadata)

    def write_status(self, status: StatusMessage) -> None:
        """Append the events and samples of `status`, unless the recording has failed."""
        if self.error:
            return
        with self._catch_write_error():
            for event in status.events:
                fields = {"state": event.state.value, "fault": event.fault or "", "cause": event.cause}
                self._write_message(EVENTS_TOPIC, event.time, fields)
            for sample in status.samples:
                signals = {
                    name: value.astype(float).round(RECORDED_DECIMALS).tolist()
                    for name, value in sample.signals.items()
                }
                self._write_message(CONTROL_TOPIC, sample.time, {"state": sample.state.value} | signals)
            self._file.flush()

    def close(self) -> None:
        """Write the file's index, unless the recording has failed, and close the file."""
        with self._catch_write_error(), self._file:
            if not self.error:
                self._writer.finish()

    @contextmanager
    def _catch_write_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self.error:
                self.error = (
                    f"recording stopped at {time.strftime('%H:%M:%S')}: cannot write {self.path} ({error.strerror}). "
                    "The robot is not affected. Free disk space before the next run, or choose another --record"
                )
                logger.warning(self.error)

    def _register_channel(self, topic: str, message: Mapping[str, FieldValue]) -> int:
        """Return the id of a new channel, whose schema has the fields of its first `message`."""
        properties = {name: _make_json_schema(value) for name, value in message.items()}
        schema = json.dumps({"type": "object", "properties": properties}).encode()
        schema_id = self._writer.register_schema(f"locograsp{topic}", "jsonschema", schema)
        return self._writer.register_channel(topic, "json", schema_id)

    def _write_message(self, topic: str, control_time: float, fields: Mapping[str, FieldValue]) -> None:
        message: dict[str, FieldValue] = {"time": control_time, **fields}
        if topic not in self._channel_ids:
            self._channel_ids[topic] = self._register_channel(topic, message)
        if self._epoch is None:
            self._epoch = time.time() - control_time
        time_ns = round(1e9 * (self._epoch + control_time))
        self._writer.add_message(self._channel_ids[topic], time_ns, msgspec.json.encode(message), time_ns)
