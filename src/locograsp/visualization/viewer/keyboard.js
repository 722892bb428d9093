// Keyboard handling that viser's client lacks. The server sends this script to each browser on connection.

const TEXT_BOX = "form input";
const NUMBER_BOX = ".mantine-NumberInput-input";
const DROPDOWN = ".mantine-Select-input";
const COMMAND_SEARCH_BOX = ".mantine-Spotlight-search";
const SUBMIT_DELAY_MS = 120;
const STYLE = `
  form .mantine-Flex-root { flex-direction: column; align-items: stretch !important }
  .number-editor { position: absolute; inset: 0; z-index: 1; width: 100%; box-sizing: border-box; font-size: 11px; padding: 0 }
`;

// viser ignores hotkeys whose target is any <input>, so send them to the body unless free text is being typed.
// The copy has no `code`, which keeps viser's own W, A, S and D bindings from moving the camera.
function forwardHotkey(event, hotkeys) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isFreeText = event.target.matches(`${TEXT_BOX}, ${COMMAND_SEARCH_BOX}`);
  if (!event.isTrusted || hasModifier || isFreeText || !hotkeys.includes(event.key?.toUpperCase())) return;
  event.preventDefault();
  event.stopPropagation();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: event.key, bubbles: true }));
}

// React only reads a value that was written through the prototype's setter.
function setReactInputValue(input, value) {
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(input, value);
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// viser's number box applies every keystroke, rewrites "-0" as "0", and is overwritten by the server's updates.
// Cover it with a plain input whose value is applied once, on Enter or on loss of focus. Escape cancels.
function openNumberEditor(numberBox) {
  const editor = document.createElement("input");
  let isEdited = false;
  editor.className = "number-editor";
  editor.ariaLabel = "New value";
  editor.value = numberBox.value;
  editor.addEventListener("input", () => {
    isEdited = true;
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Escape") isEdited = false;
    if (event.key === "Escape" || event.key === "Enter") editor.blur();
  });
  editor.addEventListener("blur", () => {
    const value = Number(editor.value.replace(",", "."));
    if (isEdited && editor.value.trim() && Number.isFinite(value)) setReactInputValue(numberBox, `${+value.toFixed(3)}`);
    numberBox.tabIndex = 0;
    editor.remove();
  });
  numberBox.focus = () => {}; // the box focuses itself on each change, which would reopen the editor
  numberBox.tabIndex = -1; // Shift+Tab would otherwise reopen the editor
  numberBox.after(editor);
  editor.focus();
  editor.select();
}

// viser sends one message per 50 ms and keeps only the newest, so an immediate submission would discard the last
// keystrokes. Enter arrives here too, as a click on the form's hidden submit button.
function submitAfterDelay(event) {
  const form = event.target.closest("form button")?.form;
  if (!form) return;
  event.preventDefault();
  event.stopPropagation();
  document.activeElement.blur();
  setTimeout(() => form.requestSubmit(), SUBMIT_DELAY_MS);
}

function installKeyboardHandling(hotkeys) {
  if (window.hasKeyboardHandling) return; // a reconnection sends the script again
  window.hasKeyboardHandling = true;
  document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
  window.addEventListener("keydown", (event) => forwardHotkey(event, hotkeys), { capture: true });
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target.matches(TEXT_BOX)) event.target.blur();
  });
  window.addEventListener("click", submitAfterDelay, { capture: true });
  window.addEventListener("focusin", (event) => {
    if (event.target.matches(NUMBER_BOX)) openNumberEditor(event.target);
    if (event.target.matches(DROPDOWN)) event.target.readOnly = true; // letters are hotkeys, not a search
  });
}
