"""Which faults the operator sees as active."""

from locograsp_deploy.common.states import ControlState, Fault
from locograsp_deploy.operator.fault_help import FAULT_HELP
from locograsp_deploy.operator.fault_log import MAX_CLEARED_ENTRIES, FaultLog
from locograsp_deploy.transport.messages import ControlEvent

STOP_EVENT = ControlEvent(0.0, ControlState.HOLD, Fault.STOP_BUTTON)


def get_active_faults(events):
    fault_log = FaultLog()
    for event in events:
        fault_log.add_event(event, age_s=0.0)
    return [entry.fault for entry in fault_log.entries if entry.active]


def test_every_fault_has_a_meaning_and_a_remedy():
    assert set(FAULT_HELP) == set(Fault)


def test_a_repeated_fault_is_active_once():
    events = [STOP_EVENT, ControlEvent(0.0, ControlState.HOLD, Fault.CAMERA_LOST), STOP_EVENT]
    assert get_active_faults(events) == ["camera_lost", "stop_button"]


def test_sitting_down_clears_a_hold():
    assert get_active_faults([STOP_EVENT, ControlEvent(0.0, ControlState.SIT)]) == []


def test_a_fault_that_ends_the_run_outlasts_any_number_of_stops():
    events = [ControlEvent(0.0, ControlState.DAMP, Fault.TILT)]
    events += [ControlEvent(0.0, ControlState.DAMP, Fault.STOP_BUTTON)] * (2 * MAX_CLEARED_ENTRIES)
    events.append(ControlEvent(0.0, ControlState.OFF))
    assert get_active_faults(events) == ["tilt"]
