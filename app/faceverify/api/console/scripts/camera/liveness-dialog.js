// A liveness session in a modal dialog.

import "../../capture.js";
import { renderButton } from "../components/controls.js";
import { html } from "../dom.js";
import { ProblemError } from "../errors.js";

const { dialog, div, h2, p } = html;

export function canRunSession({ isAligned, keyState }) {
  return !isAligned && keyState.liveness !== "off";
}

/**
 * Resolves to the result of a session that succeeded or whose claim was rejected. Any other end
 * throws: a `ProblemError` with the reason as its code, or an AbortError if it is cancelled.
 */
export async function runSession({ api, signal }, request) {
  const { session_id: sessionId, token } = await api.createSession(request, signal);
  signal.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers();
  const closeDialog = () => element.close();
  const capture = html["faceverify-capture"]({ "session-id": sessionId, token });
  capture.addEventListener("faceverify-end", ({ detail }) => {
    if (detail.status === "error") reject(createCaptureError(detail));
    else resolve();
    closeDialog();
  });
  const element = dialog(
    { "aria-labelledby": "liveness-title" },
    h2({ id: "liveness-title" }, "Follow the prompts"),
    capture,
    p("Turn your head a little toward each arrow, and then back."),
    div({ class: "actions" }, renderButton("Cancel", { onclick: closeDialog })),
  );
  element.addEventListener("close", () => {
    signal.removeEventListener("abort", closeDialog);
    element.remove();
    reject(new DOMException("The session was cancelled.", "AbortError"));
  });
  signal.addEventListener("abort", closeDialog);
  document.body.append(element);
  element.showModal();
  await promise;
  const result = await api.getSession(sessionId);
  if (!result.reason || result.reason === "rejected") return result;
  throw new ProblemError(result.reason, `The session ended with ${result.reason}.`);
}

function createCaptureError({ code, message }) {
  const isCameraError = ["camera_denied", "camera_unavailable", "insecure_context"].includes(code);
  return new ProblemError(isCameraError ? "camera_unavailable" : code, message);
}
