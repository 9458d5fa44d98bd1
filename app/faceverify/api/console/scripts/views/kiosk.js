// The page for a key that may only verify or identify. It stands in a public place, so it takes
// camera frames only, and keeps neither an id nor a result for the next person to see.

import { CameraPanel } from "../camera/panel.js";
import {
  renderBrand,
  renderButton,
  renderField,
  renderForm,
  renderIdInput,
  renderSubmitButton,
  requireInputId,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { renderNotice, renderPublicError } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { html } from "../dom.js";
import { renderIdentification } from "./identify.js";
import { renderVerification } from "./verify.js";

const { div, h1, header, main, p } = html;

const RESULT_TIMEOUT_MS = 5_000;
const ERROR_TIMEOUT_MS = 12_000;
const INPUT_TIMEOUT_MS = 20_000;

export function renderKiosk(context) {
  document.title = "Kiosk · faceverify";
  async function confirmSignOut() {
    const message = "The kiosk will stay unavailable until its API key is entered again.";
    const actions = [{ text: "Sign out", style: "danger" }];
    const { signal } = context;
    if (await confirmAction({ title: "Sign out?", message, actions, signal })) context.signOut();
  }
  const signOutButton = renderButton("Sign out", { class: "quiet", onclick: confirmSignOut });
  const content = context.isAligned ? renderAlignedNotice() : renderTerminal(context);
  return div({ class: "kiosk" }, header(renderBrand(), signOutButton), content);
}

function renderAlignedNotice() {
  const message = "It was trained with --aligned, so it takes face crops and not camera frames.";
  return main(h1("Kiosk"), renderNotice("warning", "This model cannot use the camera", message));
}

function renderTerminal(context) {
  const { api, scopes } = context;
  const camera = new CameraPanel(context);
  const output = new TaskOutput();
  const idInput = renderIdInput({
    required: true,
    autofocus: true,
    oninput() {
      output.clear();
      scheduleReset(INPUT_TIMEOUT_MS);
      camera.start();
    },
  });
  let resetTimer;

  function scheduleReset(delay) {
    clearTimeout(resetTimer);
    resetTimer = setTimeout(() => {
      idInput.value = "";
      output.clear();
    }, delay);
  }

  async function runAttempt(task) {
    if (output.isBusy) return;
    let delay = ERROR_TIMEOUT_MS;
    // A badge reader types the next person's id; it must not be appended to this one.
    idInput.readOnly = true;
    async function runTask() {
      const result = await task();
      delay = RESULT_TIMEOUT_MS;
      return result;
    }
    await output.runTask("Look at the camera…", runTask, renderPublicError);
    idInput.readOnly = false;
    idInput.value = "";
    // On a touch screen, the focus would open a keyboard over the result.
    if (matchMedia("(pointer: fine)").matches) idInput.focus({ preventScroll: true });
    scheduleReset(delay);
  }

  async function verifyClaim() {
    const clientId = requireInputId(idInput);
    return renderVerification(await api.verifyClaim(clientId, (await camera.captureFrame()).image));
  }

  async function identifyFace() {
    return renderIdentification(await api.identifyFace((await camera.captureFrame()).image));
  }

  const controls = scopes.has("verify")
    ? [
        h1("Verify your identity"),
        p({ class: "hint" }, "Enter your id, then look at the camera."),
        renderField("Your id", idInput),
        renderSubmitButton("Verify"),
        scopes.has("identify") &&
          renderButton("Identify me without an id", { onclick: () => runAttempt(identifyFace) }),
      ]
    : [
        h1("Identify yourself"),
        p({ class: "hint" }, "Press the button, then look at the camera."),
        renderSubmitButton("Identify me"),
      ];
  const onSubmit = () => runAttempt(scopes.has("verify") ? verifyClaim : identifyFace);
  const form = renderForm({ class: "stack" }, onSubmit, controls, output.element);
  return main({ class: "columns" }, camera.element, form);
}
