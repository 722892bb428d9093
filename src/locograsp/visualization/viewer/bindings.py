"""Connects viser's inputs to the session. Browser events are queued, and applied by the simulation's thread."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from queue import SimpleQueue
from typing import Any

import viser
from viser._messages import RunJavascriptMessage

SLIDER_STEP = 0.005
DISPLAY_DECIMALS = 3


class InputBindings:
    """The inputs of one viser server, each of which is bound to a value or an action.

    Attributes:
        pending_events: The actions that `apply_events` will run. Any thread may add one.
    """

    def __init__(self, gui: viser.GuiApi) -> None:
        """Start with no inputs in `gui`."""
        self.pending_events = SimpleQueue[Callable[[], object]]()
        self._gui = gui
        self._value_getters: list[tuple[Any, Callable[[], object]]] = []  # each input's handle, and its getter

    def register_action(
        self, subscribe: Callable[..., object], action: Callable[..., object], *argument_getters: Callable[[], object]
    ) -> None:
        """Queue `action` on each event from a browser, with arguments that are read when the event arrives.

        Args:
            subscribe: The method of a viser handle that registers a callback, such as `on_click`.
            action: The function to queue.
            *argument_getters: One function for each positional argument of `action`.
        """

        async def queue_action(event: Any) -> None:  # viser keeps the order of events only for coroutines
            if event.client is not None:
                arguments = [get_argument() for get_argument in argument_getters]
                self.pending_events.put(partial(action, *arguments))

        subscribe(queue_action)

    def bind_input(self, handle: Any, get_value: Callable[[], object], set_value: Callable[[Any], object]) -> None:
        """Pass the user's edits of the viser input `handle` to `set_value`, and have it show `get_value`."""
        self.register_action(handle.on_update, set_value, lambda: handle.value)
        self._value_getters.append((handle, get_value))

    def add_slider(
        self,
        label: str,
        limits: tuple[float, float],
        get_value: Callable[[], float],
        set_value: Callable[[float], None],
    ) -> None:
        """Add a bound slider between `limits`."""
        minimum, maximum = limits
        slider = self._gui.add_slider(label, minimum, maximum, SLIDER_STEP, minimum)
        # Adding 0.0 converts -0.0 to 0.0.
        self.bind_input(slider, lambda: round(float(get_value()), DISPLAY_DECIMALS) + 0.0, set_value)

    def add_hotkeys(self, actions: Mapping[Any, Callable[[], object]]) -> None:
        """Bind upper-case letters to `actions`, and install the page's keyboard handling. Call this once."""
        for key, action in actions.items():
            self.register_action(self._gui.add_command(f"Key {key}", hotkey=key).on_trigger, action)
        script = files("locograsp.visualization.viewer").joinpath("keyboard.js").read_text(encoding="utf-8")
        source = f"{script}\ninstallKeyboardHandling({json.dumps(list(actions))});"
        # viser has no public method that runs a script in the browser.
        self._gui._websock_interface.queue_message(RunJavascriptMessage(source))

    def apply_events(self) -> None:
        """Run the queued actions, and then have every bound input show its present value.

        The two belong together, because an update alone would revert an edit that is still queued.
        """
        while not self.pending_events.empty():
            action = self.pending_events.get()
            action()
        for handle, get_value in self._value_getters:
            handle.value = get_value()
