// What the person at a kiosk sees. It keeps neither an id nor a result for the next person.

import { validateClientId } from "../api.js";
import { getGuidance } from "../camera/guidance.js";
import {
  renderButton,
  renderField,
  renderForm,
  renderSubmitButton,
} from "../components/controls.js";
import {
  renderEmptyState,
  renderLoading,
  renderNotice,
  renderPublicError,
} from "../components/notices.js";
import { html, setChildren } from "../dom.js";
import { ProblemError } from "../errors.js";
import { runAttempt } from "./attempt.js";
import { renderKioskIdInput } from "./id-field.js";
import { FaceMonitor } from "./monitor.js";
import { PresenceTrigger } from "./trigger.js";

const { bdi, div, h1, main, p } = html;

const RESULT_TIMEOUT_MS = 5_000;
const ERROR_TIMEOUT_MS = 8_000;

export function renderTerminal(context) {
  const { scopes, signal } = context;
  const isHandsFree = scopes.has("identify");
  const monitor = new FaceMonitor(context);
  const trigger = new PresenceTrigger();
  const output = div({ class: "output", role: "status" });
  const idInput = scopes.has("verify") ? renderKioskIdInput(startTyping, signal) : null;
  let attempt = null;
  let clearTimer;

  function showOutput(content, timeoutMs) {
    clearTimeout(clearTimer);
    setChildren(output, content);
    if (timeoutMs) clearTimer = setTimeout(showOutput, timeoutMs);
  }

  /** The first key of a badge ends the attempt, before the next face meets the previous id. */
  function startTyping() {
    attempt?.abort();
    attempt = null;
    showOutput(null);
    monitor.keepRunning();
  }

  function submitId() {
    const clientId = idInput.value.trim();
    idInput.value = "";
    // On a touch screen, the focus keeps a keyboard over the camera.
    if (matchMedia("(pointer: coarse)").matches) idInput.blur();
    startAttempt(clientId);
  }

  async function startAttempt(clientId) {
    attempt?.abort();
    const controller = (attempt = new AbortController());
    monitor.keepRunning();
    showOutput(renderLoading("Follow the prompts on the camera…"));
    let result, error;
    try {
      if (clientId !== null) validateClientId(clientId);
      result = await runAttempt(context, monitor, clientId, controller.signal);
    } catch (attemptError) {
      error = attemptError;
    }
    if (controller.signal.aborted) return;
    controller.abort();
    attempt = null;
    trigger.startCooldown(error?.code === "rate_limited" ? error.retryAfterSeconds : 0);
    const onclick = () => startAttempt(null);
    const retryButton = clientId === null && renderButton("Try again", { onclick });
    if (result?.verified) showOutput(renderGreeting(result), RESULT_TIMEOUT_MS);
    else if (result) showOutput([renderRefusal(result, clientId), retryButton], RESULT_TIMEOUT_MS);
    else showOutput(renderPublicError(error), ERROR_TIMEOUT_MS);
  }

  function describeFaces(faces) {
    if (!isHandsFree || attempt) return getGuidance(faces).text;
    const hasSteppedUp = trigger.observeFaces(faces);
    if (hasSteppedUp && !idInput?.value) startAttempt(null);
    if (!faces.length) return "Step up to the camera";
    return trigger.isCoolingDown() ? "Step away for the next check" : getGuidance(faces).text;
  }

  const camera = renderCamera(monitor, describeFaces);
  signal.addEventListener("abort", () => attempt?.abort());
  if (isHandsFree) monitor.keepRunning(Infinity);
  const instructions = [
    isHandsFree && "Step up to the camera, and follow its prompts.",
    idInput && `${isHandsFree ? " Or scan" : "Scan"} your badge, or type your id and press Enter.`,
  ];
  const form = renderForm(
    { class: "stack" },
    submitId,
    h1(isHandsFree ? "Face check" : "Verify your identity"),
    p({ class: "hint" }, instructions),
    idInput && [renderField("Your id", idInput), renderSubmitButton("Verify")],
    output,
  );
  return main({ class: "columns" }, camera, form);
}

/** `describeFaces(faces)` returns the guidance for each frame. */
function renderCamera(monitor, describeFaces) {
  const offState = div({ class: "camera-off", "aria-live": "polite" });
  const guidance = p({ class: "guidance", "aria-live": "polite" });
  const element = div({ class: "camera" }, monitor.video, offState, guidance);

  function showState(state, text, offContent) {
    element.dataset.state = state;
    // Screen readers announce every assignment, even of the same text.
    if (guidance.textContent !== text) guidance.textContent = text;
    if (offState.textContent !== (offContent?.textContent ?? "")) setChildren(offState, offContent);
  }

  function showOffState() {
    showState("off", "", renderEmptyState("camera", "The camera is off", "An id starts it."));
  }

  monitor.addEventListener("stop", showOffState);
  monitor.addEventListener("detection", ({ detail: { faces } }) =>
    showState(getGuidance(faces).isReady ? "ready" : "waiting", describeFaces(faces)),
  );
  monitor.addEventListener("failure", ({ detail: { code, message } }) =>
    code === "camera_unavailable"
      ? showState("off", "", renderEmptyState("alert", "The camera is unavailable", message))
      : showState("waiting", "The service is unreachable. Retrying…"),
  );
  monitor.video.addEventListener("playing", () => showState("waiting", ""));
  showOffState();
  return element;
}

function renderGreeting({ client_id: clientId, display_name: displayName }) {
  const title = ["Welcome, ", bdi(displayName || clientId)];
  return renderNotice("success", title, "You are verified.");
}

function renderRefusal({ reason }, clientId) {
  if (reason && !["rejected", "unmatched"].includes(reason)) {
    return renderPublicError(new ProblemError(reason, reason));
  }
  return clientId
    ? renderNotice("failure", "Not verified", "The face does not match this id.")
    : renderNotice("failure", "Not recognized", "Try again, or ask a member of staff.");
}
