"""Reads the MCAP file that `locograsp-deploy run` records."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader

from locograsp.control.types import CONTROL_PERIOD
from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.policies.serialization import load_policy
from locograsp_deploy.common.states import BALANCING_STATES
from locograsp_deploy.runtime.recorder import EVENTS_TOPIC, RECORDING_FORMAT, RECORDING_METADATA_KEY

MAX_DURATION_HOURS = 4
MAX_STEP_COUNT = round(MAX_DURATION_HOURS * 3600 / CONTROL_PERIOD)
MAX_RECORD_BYTES = 1 << 24


class RecordedEvent(TypedDict):
    """A change to `state` at `time`, in s. Its `fault` and `cause` are empty unless a fault caused it."""

    time: float
    state: str
    fault: str
    cause: str


class Recording(NamedTuple):
    """One run of the robot. All times are in s from its first balancing step.

    Attributes:
        header: The file's metadata: `robot`, `stage`, `fingerprint`, `format`, `joints` and `arm_period_s`.
        signals: `time`, `(steps,)`, and each input and output of the low level, `(steps, size)`. They hold only the
            steps in which the policy balanced the robot.
        events: All changes of state.
    """

    header: dict[str, str]
    signals: dict[str, np.ndarray]
    events: list[RecordedEvent]

    @property
    def fault_events(self) -> list[RecordedEvent]:
        """The events that a fault caused."""
        return [event for event in self.events if event["fault"]]


def read_recording(path: Path) -> Recording:
    """Read as much of the file at `path` as is intact. Raise InputError unless the robot stood in that part."""
    recording = read_control_steps(path)
    if "close" not in recording.signals:  # Every command of a low level has that field.
        causes = "; ".join(event["cause"] for event in recording.fault_events)
        explanation = f" ({causes})" if causes else ""
        raise InputError(f"the robot never stood in {path}{explanation}; give a run in which it did")
    return recording


def read_control_steps(path: Path) -> Recording:
    """Read as much of the file at `path` as is intact. Its `signals` are empty if no controller ever ran."""
    header: dict[str, str] = {}
    topics: dict[int, str] = {}
    events: list[RecordedEvent] = []
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for record in _read_intact_records(path):
        if isinstance(record, Metadata) and record.name == RECORDING_METADATA_KEY:
            header = record.metadata
        elif isinstance(record, Channel):
            topics[record.id] = record.topic
        elif isinstance(record, Message) and _has_known_format(header):
            message = json.loads(record.data)
            if topics.get(record.channel_id) == EVENTS_TOPIC:
                events.append(message)
            elif message.pop("state") in BALANCING_STATES:
                for name, value in message.items():
                    columns[name].append(np.array(value, np.float64 if name == "time" else np.float32))
                if len(columns["time"]) > MAX_STEP_COUNT:
                    raise InputError(f"{path} is over {MAX_DURATION_HOURS} hours long; cut it with `mcap filter`")
    if not _has_known_format(header):
        raise InputError(
            f"{path} is not a recording of format {RECORDING_FORMAT}; give one from `locograsp-deploy run`"
        )
    if not columns:
        return Recording(header, {}, events)

    signals = {name: np.stack(rows) for name, rows in columns.items()}
    start_time = float(signals["time"][0])
    signals["time"] -= start_time
    for event in events:
        event["time"] -= start_time
    return Recording(header, signals, events)


def load_recorded_policy(recording: Recording, name: str | None = None) -> Policy:
    """Load the policy `name`, by default the shipped one, and raise InputError unless it made `recording`."""
    policy = load_policy(name or recording.header["stage"])
    recorded_fingerprint = recording.header["fingerprint"]
    if policy.fingerprint != recorded_fingerprint:
        raise InputError(
            f"the recording was made with another policy ({recorded_fingerprint}, not {policy.fingerprint}); "
            "name the one that was exported with --policy"
        )
    return policy


def _read_intact_records(path: Path) -> Iterator[McapRecord]:
    """Yield the records up to the first that cannot be read, because a crash leaves the file without its end."""
    with path.open("rb") as file, suppress(Exception):  # The reader and each decompressor have their own errors.
        yield from StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records


def _has_known_format(header: dict[str, str]) -> bool:
    return header.get("format") == str(RECORDING_FORMAT)
