"""The viewer's user interface."""

import time
from collections.abc import Callable
from functools import partial
from html import escape

import numpy as np
import viser

from locograsp.control.types import DECISION_PERIOD
from locograsp.errors import InputError
from locograsp.tasks.scene_editor import DropdownControl, MovableObjectEditor, SliderControl, TextControl
from locograsp.visualization.scene_rendering import create_scene_renderer
from locograsp.visualization.viewer.bindings import DISPLAY_DECIMALS, InputBindings
from locograsp.visualization.viewer.scene import ViewerScene
from locograsp.visualization.viewer.session import Control, ViewerSession

SLIDER_LABELS = {
    Control.SPEED: "Forward, m/s",
    Control.YAW_RATE: "Turn, rad/s",
    Control.GRIPPER_X: "Gripper x",
    Control.GRIPPER_Y: "Gripper y",
    Control.GRIPPER_Z: "Gripper z",
    Control.GRIPPER_ROLL: "Roll",
    Control.GRIPPER_PITCH: "Pitch",
    Control.GRIPPER_YAW: "Yaw",
}
KEY_INCREMENTS = {
    "W": (Control.SPEED, 0.1),
    "S": (Control.SPEED, -0.1),
    "A": (Control.YAW_RATE, 0.2),
    "D": (Control.YAW_RATE, -0.2),
    "I": (Control.GRIPPER_X, 0.01),
    "K": (Control.GRIPPER_X, -0.01),
    "J": (Control.GRIPPER_Y, 0.01),
    "L": (Control.GRIPPER_Y, -0.01),
    "U": (Control.GRIPPER_Z, 0.01),
    "N": (Control.GRIPPER_Z, -0.01),
}
KEY_HELP = "W S A D walk, X stops; I K, J L, U N move the gripper; C opens or closes it."
CAMERA_VIEW_SIZE = (320, 180)  # pixels
# The minimum height keeps the inputs below the status from moving when a line wraps.
STATUS_STYLE = "margin: 0 12px 8px; font-size: 12px; line-height: 1.5; min-height: 6em"

FLOOR_SIZE_M = 12
FLOOR_COLOR = (215, 220, 226)
FLOOR_POS_W = (0, 0, -0.002)  # m; a surface at height 0 stays visible above it
GIZMO_SIZE_M = 0.25
# The initial view, in m, of a robot that stands 1 m high. All but x scale with the square root of the standing height.
VIEW_CENTER_Z = 0.6
VIEW_EYE_X = 0.9
VIEW_EYE_Y = -2.6
VIEW_EYE_Z = 2.0


class Viewer:
    """Serves a `ViewerSession` to browsers. Each input is bound to a session value, and shows it after every step.

    Attributes:
        url: The address of the page.
        bindings: The inputs, and the queue of their events.
    """

    def __init__(self, session: ViewerSession, host: str, port: int) -> None:
        """Start the server on `host`, at `port` or the next free port, and build the page."""
        self.session = session
        self.server = viser.ViserServer(host, port, session.policy.stage, verbose=False)
        self.url = f"http://{host}:{self.server.get_port()}"
        gui = self.server.gui
        self.bindings = InputBindings(gui)
        self._error_message = ""
        self._object_gizmo: viser.TransformControlsHandle | None = None

        gui.configure_theme(show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        self._add_floor()
        self._set_initial_view()
        self._scene = self._create_scene()
        self._status = gui.add_html("")
        self._add_session_inputs()
        self._add_task_inputs()
        if isinstance(session.editor, MovableObjectEditor):
            self._add_object_inputs(session.editor)
        with gui.add_folder("Cameras"):
            views = self._render_cameras()
            self._camera_images = {name: gui.add_image(view, label=name) for name, view in views.items()}
        self._add_robot_inputs()
        self._add_hotkeys()
        self._update_inputs()

    def run_server(self, should_continue: Callable[[], bool] = lambda: True) -> None:
        """Step in real time while a browser is connected. Stop the server once `should_continue` returns false."""
        try:
            while should_continue():
                deadline = time.monotonic() + DECISION_PERIOD
                if self.server.get_clients():
                    self.run_step()
                time.sleep(max(deadline - time.monotonic(), 0))
        finally:
            self.server.stop()

    def run_step(self) -> None:
        """Simulate and render one decision period, and then apply the browser's events."""
        self.session.step_simulation()
        for name, view in self._render_cameras().items():
            self._camera_images[name].image = view
        with self.server.atomic():
            self._scene.update_poses()
        self._update_inputs()
        self._update_status()

    def _add_floor(self) -> None:
        self.server.scene.add_grid(
            "/floor", FLOOR_SIZE_M, FLOOR_SIZE_M, plane_color=FLOOR_COLOR, plane_opacity=1.0, position=FLOOR_POS_W
        )

    def _set_initial_view(self) -> None:
        """Look at the point halfway between the robot and the origin."""
        scale = self.session.policy.robot.legs.standing_height**0.5
        robot_x = float(self.session.task.articulation.qpos[0, 0])
        self.server.initial_camera.look_at = (robot_x / 2, 0, VIEW_CENTER_Z * scale)
        self.server.initial_camera.position = (VIEW_EYE_X, VIEW_EYE_Y * scale, VIEW_EYE_Z * scale)

    def _create_scene(self) -> ViewerScene:
        task = self.session.task
        renderer = create_scene_renderer(task.sim, self.session.presenter.describe_scene(task))
        return ViewerScene(self.server.scene, renderer)

    def _add_session_inputs(self) -> None:
        gui = self.server.gui
        session = self.session
        manual_checkbox = gui.add_checkbox("Drive by hand", session.is_manual, disabled=not session.has_high_level)
        self.bindings.bind_input(manual_checkbox, lambda: session.is_manual, session.set_manual)
        self.bindings.register_action(gui.add_button("New episode").on_click, self._start_episode)

    def _add_task_inputs(self) -> None:
        for control in self.session.editor.list_controls():
            match control:
                case SliderControl():
                    self._add_task_slider(control)
                case DropdownControl():
                    self._add_task_dropdown(control)
                case TextControl():
                    self._add_task_form(control)

    def _add_task_slider(self, control: SliderControl) -> None:
        def set_value(value: float) -> None:
            control.set_value(value)
            self.session.resume_if_finished()

        self.bindings.add_slider(control.label, control.limits, control.get_value, set_value)

    def _add_task_dropdown(self, control: DropdownControl) -> None:
        def set_value(choice: str) -> None:
            control.set_value(choice)
            self._start_episode()

        dropdown = self.server.gui.add_dropdown(control.label, list(control.choices))
        self.bindings.bind_input(dropdown, control.get_value, set_value)

    def _add_task_form(self, control: TextControl) -> None:
        def submit_text(text: str) -> None:
            try:
                control.set_value(text)
            except InputError as error:
                self._error_message = str(error)
            else:
                self._start_episode()
                self.session.set_manual(False)

        gui = self.server.gui
        with gui.add_form(None) as form:
            text_box = gui.add_text(control.label, control.initial_text)
            gui.add_button(control.button_label)  # keyboard.js submits the form on a click
        self.bindings.register_action(form.on_submit, submit_text, lambda: text_box.value)

    def _add_object_inputs(self, editor: MovableObjectEditor) -> None:
        move_object = self.session.move_object
        get_position = editor.get_object_position
        max_x, max_y = editor.object_half_range
        self.bindings.add_slider("Object x", (-max_x, max_x), lambda: get_position()[0], lambda x: move_object(x=x))
        self.bindings.add_slider("Object y", (-max_y, max_y), lambda: get_position()[1], lambda y: move_object(y=y))
        gizmo = self.server.scene.add_transform_controls(
            "/object_gizmo", GIZMO_SIZE_M, active_axes=(True, True, False), disable_rotations=True
        )
        self.bindings.register_action(
            gizmo.on_update, move_object, lambda: gizmo.position[0], lambda: gizmo.position[1]
        )
        self._object_gizmo = gizmo

    def _add_robot_inputs(self) -> None:
        gui = self.server.gui
        session = self.session

        def get_control(control: Control) -> float:
            return session.controls[control]

        with gui.add_folder("Robot"):
            for control, label in SLIDER_LABELS.items():
                get_value = partial(get_control, control)
                set_value = partial(session.set_control, control)
                self.bindings.add_slider(label, session.control_limits[control], get_value, set_value)
            self.bindings.bind_input(
                gui.add_checkbox("Close gripper", False),
                lambda: bool(get_control(Control.CLOSE)),
                lambda is_closed: session.set_control(Control.CLOSE, float(is_closed)),
            )
            gui.add_markdown(KEY_HELP)

    def _add_hotkeys(self) -> None:
        actions: dict[str, Callable[[], None]] = {"X": self.session.stop_walking, "C": self.session.toggle_gripper}
        for key, (control, change) in KEY_INCREMENTS.items():
            actions[key] = partial(self.session.increment_control, control, change)
        self.bindings.add_hotkeys(actions)

    def _start_episode(self) -> None:
        self.session.start_episode()
        self._error_message = ""
        self._scene.remove_meshes()
        self._scene = self._create_scene()

    def _render_cameras(self) -> dict[str, np.ndarray]:
        task = self.session.task
        renderer = self._scene.renderer
        renderer.update_scene(task.articulation.qpos[0, :3].cpu().numpy())
        views = self.session.presenter.render_camera_views(task, renderer, CAMERA_VIEW_SIZE)
        return {name: np.asarray(view) for name, view in views.items()}

    def _update_inputs(self) -> None:
        self.bindings.apply_events()
        editor = self.session.editor
        if self._object_gizmo is not None and isinstance(editor, MovableObjectEditor):
            self._object_gizmo.position = editor.get_object_position().round(DISPLAY_DECIMALS)

    def _update_status(self) -> None:
        session = self.session
        state = session.task.articulation.get_ground_truth()
        reason = session.termination_reason
        reason_text = reason.key.replace("_", " ").capitalize()
        x, y, z = state.gripper_pos_h[0].tolist()
        lines = [
            session.editor.describe_goal(),
            f"{reason_text}, {session.elapsed_s:.1f} s. {session.editor.get_hint(reason)}",
            f"Speed {float(state.velocity_h[0, 0]):z.2f} m/s; gripper at {x:z.2f}, {y:z.2f}, {z:z.2f} m",
            self._error_message,
        ]
        content = "<br>".join(escape(line) for line in lines)
        self._status.content = f'<p id="status" style="{STATUS_STYLE}">{content}</p>'
