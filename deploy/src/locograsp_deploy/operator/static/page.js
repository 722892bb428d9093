// The operator page. Event handlers and polling loops update `model`, and `renderPage` derives the whole page from it.

const STALE_STATUS_MS = 700; // with the watchdog's period, a stalled link shows within one second
const DISABLE_COMMANDS_MS = 2000; // longer, so that a brief delay does not discard a click
const WATCHDOG_PERIOD_MS = 100;
const STOP_WARNING_MS = 700;
const POLL_TIMEOUT_MS = 2000;
const COMMAND_TIMEOUT_MS = 8000;
const RETRY_PERIOD_MS = 250;
const IMAGE_PERIOD_MS = 120;

const REMOTE_ADVICE = "Use the remote: B sits the robot down, and L2+B is the emergency stop.";
const STATE_DESCRIPTIONS = {
  check: "Checking the robot before it moves.",
  ramp: "Standing up. Keep clear.",
  stand: "Standing, and ready for a task.",
  run: "Moving. Keep clear.",
  hold: "Standing still, and keeping its grip.",
  sit: "Sitting down. Keep clear.",
  damp: "The legs are damped, and the arm holds still. Clear its path, then press Lower arm.",
  off: "The run has ended. You can close this page.",
};
const TASK_LABELS = {
  pick: "Pick",
  instruct: "Instruction",
  put_down: "Put down",
  grip: "Gripper",
  reach: "Arm move",
  walk: "Walk",
  resume: "Resume",
};

const model = {
  status: null,
  statusTime: performance.now(), // until when the data in `status` was current
  replyTime: performance.now(), // when the runtime last replied
  watchedTaskNumber: "", // the task that this page started; the robot holds if the page stops polling it
  unconfirmedStopTime: null,
  hasStopFailed: false,
  rejection: "",
};

const selectElement = (selector, parent = document) => parent.querySelector(selector);
const waitMilliseconds = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const cloneTemplate = (selector) => selectElement(selector).content.firstElementChild.cloneNode(true);
const clampFraction = (value) => Math.min(Math.max(value, 0), 1);
const formatSentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[."]$/.test(text) ? "" : ".");

const isOff = () => model.status?.state === "off";
const isStale = () => !isOff() && performance.now() - model.statusTime > STALE_STATUS_MS;
const isGripperClosed = () => model.status.command.close?.[0] > 0;
const isIdle = () =>
  ["stand", "hold"].includes(model.status?.state) && model.status.task.outcome !== "running" && !model.status.teleop;

/** Sets an element's text only if it differs, so that selections last and screen readers do not repeat it. */
function setText(selector, text) {
  const element = selectElement(selector);
  if (element.textContent !== text) element.textContent = text;
}

function sendRequest(path, { parameters = {}, timeoutMs = POLL_TIMEOUT_MS, ...options } = {}) {
  const query = new URLSearchParams({ token: new URLSearchParams(location.search).get("token"), ...parameters });
  return fetch(`${path}?${query}`, { signal: AbortSignal.timeout(timeoutMs), ...options });
}

/** Returns the reply to a POST request, or null if none arrived. */
function postCommand(path, body) {
  return sendRequest(path, { method: "POST", body: JSON.stringify(body), timeoutMs: COMMAND_TIMEOUT_MS })
    .then((response) => response.json())
    .catch(() => null);
}

/** Sends a command, and shows a rejection. If it starts a task, this page keeps that task running. */
async function sendCommand(path, body) {
  model.rejection = "";
  const reply = await postCommand(path, body);
  if (reply === null) model.rejection = "The runtime did not reply, so the command may not have arrived.";
  else if (reply.error) model.rejection = formatSentence(reply.error);
  model.watchedTaskNumber = reply?.number ?? model.watchedTaskNumber;
  renderPage();
}

/** Requests a hold, and shows an alert until the control loop confirms it. */
async function sendStop() {
  if (isOff()) return;
  model.rejection = "";
  model.unconfirmedStopTime ??= performance.now();
  const reply = await postCommand("/stop");
  if (reply?.confirmed) clearStopAlert();
  else model.hasStopFailed = model.unconfirmedStopTime !== null;
  renderPage();
}

function clearStopAlert() {
  model.unconfirmedStopTime = null;
  model.hasStopFailed = false;
}

/** Fills `list` with `faults`, newest first, unless it already shows them. */
function renderFaults(list, faults) {
  const key = JSON.stringify(faults);
  if (list.dataset.key === key) return;
  list.dataset.key = key;
  const items = faults.toReversed().map((fault) => {
    const item = cloneTemplate("#fault-template");
    if (fault.active) item.className = model.status.state === "hold" ? "warning" : "error";
    selectElement("time", item).textContent = new Date(1000 * fault.unix_time).toLocaleTimeString();
    selectElement("code", item).textContent = fault.fault;
    selectElement("strong", item).textContent = fault.meaning;
    selectElement(".cause", item).textContent = formatSentence(fault.cause);
    selectElement(".remedy", item).textContent = fault.remedy;
    return item;
  });
  list.replaceChildren(...items);
}

/** Shows the state, and the alerts for a stale status and for an unconfirmed stop. */
function renderConnection() {
  const { status } = model;
  const isStatusStale = isStale();
  const hasLink = performance.now() - model.replyTime < STALE_STATUS_MS;
  let state = status?.state ?? "connecting";
  if (isStatusStale) state = hasLink ? "no data" : "no connection";
  setText("#state", state);
  selectElement("#state").className = isStatusStale ? "disconnected" : state;
  document.title = `${state} · locograsp`;

  let description = status?.teleop ? "Under manual control." : STATE_DESCRIPTIONS[state];
  let linkAlert = "";
  if (isStatusStale) {
    const seconds = Math.round((performance.now() - model.statusTime) / 1000);
    description = `The robot's state is unknown. ${status ? `Last reported: ${status.state}, ${seconds} s ago.` : ""}`;
    const cause = hasLink ? "The runtime replies, but has no new data from the robot." : "The runtime does not reply.";
    linkAlert = `${cause} STOP on this page may not work. ${REMOTE_ADVICE}`;
  }
  setText("#state-description", description ?? "");
  setText("#link-alert", linkAlert);

  const { unconfirmedStopTime } = model;
  const isStopLate = unconfirmedStopTime !== null && performance.now() - unconfirmedStopTime > STOP_WARNING_MS;
  const stopAlert = `STOP was NOT confirmed, and the robot may still move. ${REMOTE_ADVICE}`;
  setText("#stop-alert", model.hasStopFailed || isStopLate ? stopAlert : "");
}

function getHint() {
  const { status } = model;
  if (isGripperClosed() && isIdle()) {
    const gripperState = status.holding ? "holds an object" : "is closed and empty";
    return `The gripper ${gripperState}. Put down or release before a new task.`;
  }
  if (status.needs_masks) return "Click the object in either image, and the robot picks it up.";
  if (!status.needs_instruction) return "This policy has no tasks. Hold R1 on the remote to drive the robot.";
  if (status.example_instruction) return `For example: ${status.example_instruction}`;
  return "Name a cube and a basket that are there: red, blue, green or yellow.";
}

function getTaskText() {
  const { task, state, teleop, faults } = model.status;
  if (!task.number || teleop || ["sit", "damp", "off"].includes(state)) return "";
  const label = TASK_LABELS[task.name] ?? task.name;
  const isShownAsFault = faults.some((fault) => fault.active && fault.cause === task.cause);
  return `${label}: ${task.outcome}${task.cause && !isShownAsFault ? `. ${formatSentence(task.cause)}` : ""}`;
}

function renderControls() {
  const { status } = model;
  const isDisconnected = performance.now() - model.statusTime > DISABLE_COMMANDS_MS;
  const acceptsTask = isIdle() && !isDisconnected;
  selectElement("#stop").disabled = isOff();
  selectElement("#commands").hidden = isOff();
  selectElement("form").hidden = !status.needs_instruction;
  selectElement("#instruction").placeholder = status.example_instruction ?? "Drop the … cube into the … basket";
  selectElement("#submit").disabled = isDisconnected;
  selectElement("#cameras").classList.toggle("pickable", status.needs_masks && acceptsTask);
  setText("#hint", getHint());
  setText("#rejection", model.rejection);
  setText("#task", getTaskText());
  selectElement("#task").className = status.task.outcome;

  const resumeButton = selectElement("#resume");
  resumeButton.disabled = !acceptsTask || status.state !== "hold";
  resumeButton.title = status.resumable_task ? "Continue the interrupted task" : "End the hold";
  resumeButton.classList.toggle("primary", status.resumable_task !== null);
  selectElement("#put-down").disabled = !acceptsTask || !isGripperClosed();
  selectElement("#release").disabled = !acceptsTask || !isGripperClosed();
  selectElement("#finish").disabled = status.state === "sit";
  setText("#finish", status.state === "damp" ? "Lower arm" : "Sit down");
}

function renderPage() {
  renderConnection();
  const { status } = model;
  if (!status) return;
  renderControls();

  const showsLiveData = !isStale() && !isOff();
  const telemetry = ` · battery ${Math.round(status.battery)}% · hottest motor ${Math.round(status.temperature)} °C`;
  setText("#robot", `${status.robot} · ${status.policy}`);
  setText("#telemetry", showsLiveData && status.battery !== null ? telemetry : "");
  const cameraError = showsLiveData ? status.camera_error : null;
  setText("#camera-alert", cameraError ? `Camera lost. ${formatSentence(cameraError)}` : "");
  setText("#recording-alert", status.recording_error ? formatSentence(status.recording_error) : "");
  selectElement("#cameras").hidden = isOff();
  if (!showsLiveData) document.querySelectorAll("img").forEach((image) => setImage(image, null));

  const clearedFaults = status.faults.filter((fault) => !fault.active);
  renderFaults(selectElement("#faults"), status.faults.filter((fault) => fault.active));
  renderFaults(selectElement("#history ul"), clearedFaults);
  setText("#history summary", `Earlier faults (${clearedFaults.length})`);
  selectElement("#history").hidden = clearedFaults.length === 0;
}

/** Shows `blob` in `image`. Null removes the image, because an old one would be mistaken for a live one. */
function setImage(image, blob) {
  const previousUrl = image.src;
  if (blob) image.src = URL.createObjectURL(blob);
  else image.removeAttribute("src");
  URL.revokeObjectURL(previousUrl);
}

/** Adds the view of `camera` to the page, and refreshes it until the run ends. */
async function pollCamera(camera) {
  const figure = cloneTemplate("#camera-template");
  const image = selectElement("img", figure);
  image.alt = `${camera} camera`;
  selectElement("figcaption", figure).textContent = camera;
  selectElement("#cameras").append(figure);
  image.addEventListener("click", (event) => {
    if (!model.status.needs_masks) return;
    const x = clampFraction(event.offsetX / image.clientWidth);
    const y = clampFraction(event.offsetY / image.clientHeight);
    sendCommand("/task", { task: "pick", camera, x, y });
  });
  while (!isOff()) {
    const blob = await sendRequest(`/camera/${encodeURIComponent(camera)}`)
      .then((response) => (response.status === 200 ? response.blob() : null))
      .catch(() => null);
    setImage(image, isStale() ? null : blob);
    await waitMilliseconds(IMAGE_PERIOD_MS);
  }
}

function applyStatus(status) {
  const previous = model.status;
  model.status = status;
  model.replyTime = performance.now();
  model.statusTime = model.replyTime - 1000 * status.report_overdue_s;
  if (previous === null) status.cameras.forEach(pollCamera);
  else if (previous.state !== status.state) model.rejection = "";
  if (!isStale() && ["hold", "off"].includes(status.state)) clearStopAlert();
  renderPage();
}

async function pollStatus() {
  while (!isOff()) {
    const status = await sendRequest("/status", { parameters: { watching: model.watchedTaskNumber, paced: 1 } })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    if (status) applyStatus(status);
    else await waitMilliseconds(RETRY_PERIOD_MS);
  }
}

selectElement("#stop").addEventListener("click", sendStop);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat) sendStop();
});
selectElement("#resume").addEventListener("click", () => sendCommand("/resume"));
selectElement("#put-down").addEventListener("click", () => sendCommand("/task", { task: "put_down" }));
selectElement("#release").addEventListener("click", () => sendCommand("/task", { task: "grip", close: false }));
selectElement("#finish").addEventListener("click", () => sendCommand("/finish"));
selectElement("#instruction").addEventListener("input", () => {
  model.rejection = "";
});
selectElement("form").addEventListener("submit", (event) => {
  event.preventDefault();
  sendCommand("/task", { task: "instruct", text: selectElement("#instruction").value });
});
setInterval(renderPage, WATCHDOG_PERIOD_MS);
pollStatus();
