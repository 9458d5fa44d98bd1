// A kiosk's id field. A badge reader is a keyboard, so every key reaches it, wherever the focus is.

import { renderIdInput } from "../components/controls.js";

const INPUT_TIMEOUT_MS = 20_000;

/** `onInput()` is called at each keystroke. An abandoned id is cleared. */
export function renderKioskIdInput(onInput, signal) {
  let clearTimer;
  const idInput = renderIdInput({
    required: true,
    autofocus: true,
    oninput() {
      clearTimeout(clearTimer);
      clearTimer = setTimeout(() => (idInput.value = ""), INPUT_TIMEOUT_MS);
      onInput();
    },
  });

  function redirectKey({ key, target }) {
    // With no id typed, Space and Enter still press the focused button.
    const isForId = /^\S$/u.test(key) || (idInput.value && [" ", "Enter"].includes(key));
    if (isForId && !target.closest("dialog")) idInput.focus({ preventScroll: true });
  }

  document.addEventListener("keydown", redirectKey, { capture: true, signal });
  return idInput;
}
