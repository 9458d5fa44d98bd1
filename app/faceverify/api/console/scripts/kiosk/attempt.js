// One person's attempt at a kiosk: a liveness session, or one frame if the key's liveness is off.

import "../../capture.js";
import { getGuidance } from "../camera/guidance.js";
import { html } from "../dom.js";
import { ProblemError } from "../errors.js";

// An attempt waits this long for a frame without quality issues, and then for any face.
const QUALITY_TIMEOUT_MS = 2_500;
const FACE_TIMEOUT_MS = 12_000;
// Someone who leaves must not hold up the next person until the session expires.
const ABSENCE_TIMEOUT_MS = 3_000;
const SESSION_TIMEOUT_MS = 45_000;

/**
 * Resolves to `{verified, client_id, display_name, reason}`. A null `clientId` identifies the face.
 * The caller aborts `signal` to cancel the attempt, and in any case after it.
 */
export async function runAttempt({ api, keyState }, monitor, clientId, signal) {
  const image = await captureFace(monitor, signal);
  signal.throwIfAborted();
  if (keyState.liveness !== "off") return runSession(api, monitor, clientId, signal);
  if (clientId) return api.verifyClaim(clientId, image);
  const result = await api.identifyFace(image);
  const matchedId = result.matched_client_id;
  return { ...result, client_id: matchedId, verified: matchedId !== null };
}

function captureFace(monitor, signal) {
  const { promise, resolve, reject } = createCancellable(signal);
  const startTime = performance.now();
  let firstFaceTime;
  let failure = new ProblemError("network_error", "No frame was answered in time.");
  function checkFrame({ detail: { image, faces, captureTime } }) {
    failure = new ProblemError("no_face", "No face appeared in time.");
    // An earlier frame may show the previous person.
    if (captureTime < startTime || !faces.length) return;
    firstFaceTime ??= captureTime;
    if (getGuidance(faces).isReady || captureTime - firstFaceTime >= QUALITY_TIMEOUT_MS) {
      resolve(image);
    }
  }
  monitor.addEventListener("detection", checkFrame, { signal });
  monitor.addEventListener("failure", ({ detail }) => (failure = detail), { signal });
  setTimeout(() => reject(failure), FACE_TIMEOUT_MS);
  return promise;
}

async function runSession(api, monitor, clientId, signal) {
  const request = clientId ? { action: "verify", client_id: clientId } : { action: "identify" };
  const { session_id: sessionId, token } = await api.createSession(request);
  signal.throwIfAborted();
  const { promise, resolve, reject } = createCancellable(signal);
  const capture = html["faceverify-capture"]({ "session-id": sessionId, token });
  capture.stream = monitor.video.srcObject;
  capture.addEventListener("faceverify-end", ({ detail }) =>
    detail.status === "error" ? reject(new ProblemError(detail.code, detail.message)) : resolve(),
  );
  const abandonSession = (code) => reject(new ProblemError(code, "The session was abandoned."));
  let absenceTimer = null;
  function checkPresence({ detail: { faces } }) {
    if (!faces.length) {
      absenceTimer ??= setTimeout(abandonSession, ABSENCE_TIMEOUT_MS, "no_face");
    } else {
      clearTimeout(absenceTimer);
      absenceTimer = null;
    }
  }
  monitor.addEventListener("detection", checkPresence, { signal });
  setTimeout(abandonSession, SESSION_TIMEOUT_MS, "expired");
  monitor.video.after(capture);
  await promise.finally(() => capture.remove());
  return api.getSession(sessionId);
}

function createCancellable(signal) {
  const deferred = Promise.withResolvers();
  signal.addEventListener("abort", () => deferred.reject(signal.reason), { once: true });
  return deferred;
}
