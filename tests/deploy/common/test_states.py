"""The state and fault enums."""

import pytest

from locograsp_deploy.common.states import ALLOWED_TRANSITIONS, SAFE_STATES, ControlState, Fault, get_safe_state


@pytest.mark.parametrize("state", [state for state in ControlState if state != ControlState.OFF])
def test_a_fault_leads_along_an_allowed_transition_and_never_to_a_more_active_state(state):
    for fault in Fault:
        safe_state = get_safe_state(fault, state)
        assert safe_state == state or safe_state in ALLOWED_TRANSITIONS[state]
        assert not safe_state.is_before(SAFE_STATES[fault])


def test_the_states_keep_their_released_names_and_order():
    assert list(ControlState) == ["check", "ramp", "stand", "run", "hold", "sit", "damp", "off"]
