// <faceverify-capture session-id="…" token="…">: runs one liveness session from the camera.
// It fires `faceverify-end` once. The page's server must then read the result from the service:
// whoever controls the page can forge the event. docs/liveness.md is the reference.

const FRAME_INTERVAL_MS = 100;
// With no face in view, the session's frame limit then lasts as long as the session.
const NO_FACE_INTERVAL_MS = 400;
const REQUEST_TIMEOUT_MS = 10_000;
const RETRY_DELAY_MS = 1_000;
const MAX_RETRY_COUNT = 3;
const MAX_FRAME_SIDE = 640;
const JPEG_QUALITY = 0.9;
const CAMERA_CONSTRAINTS = { video: { facingMode: "user", width: 640, height: 480 } };

const DEFAULT_TEXTS = {
  label: "Face check",
  starting: "Starting the camera…",
  face_camera: "Look at the camera",
  turn_left: "Slowly turn your head left",
  turn_right: "Slowly turn your head right",
  no_face: "Show one face to the camera",
  occluded_face: "Uncover your face",
  low_brightness: "Too dark: face a light",
  high_brightness: "Too bright: move out of direct light",
  small_face: "Come closer",
  cropped_face: "Move to the center",
  low_sharpness: "Hold still",
  succeeded: "Done",
  failed: "The check did not succeed",
  expired: "The time is up",
  camera_denied: "Access to the camera was denied. Allow it in the site settings.",
  camera_unavailable: "The camera did not start. Connect one, or close programs that use it.",
  insecure_context: "Browsers block the camera on plain HTTP. Open this page over HTTPS.",
  network_error: "The service is unreachable",
  error: "The check could not run",
};
// In order of priority: a dark or distant face is also reported as blurred.
const HINTS = [
  "occluded_face",
  "low_brightness",
  "high_brightness",
  "small_face",
  "cropped_face",
  "low_sharpness",
];

// The preview is mirrored, so the person's left is the screen's left in every writing direction.
const STYLES = `
  :host { display: block; position: relative; aspect-ratio: 4 / 3; max-width: 100%;
    overflow: hidden; border-radius: 0.625rem; background: #0a0c12; color: #fff; }
  :host([hidden]) { display: none; }
  video { position: absolute; width: 100%; height: 100%; object-fit: cover; scale: -1 1; }
  svg { display: none; position: absolute; top: 50%; width: 18%; translate: 0 -50%;
    border-radius: 50%; background: #0a0c12d9; fill: none; stroke: currentcolor;
    stroke-width: 2.5; stroke-linecap: round; stroke-linejoin: round; }
  [data-state="turn_left"] svg { display: block; left: 3%; }
  [data-state="turn_right"] svg { display: block; right: 3%; scale: -1 1; }
  p { position: absolute; inset-inline: 0.5rem; width: fit-content; margin: 0 auto;
    padding: 0.375em 0.875em; border-radius: 1.25em; background: #0a0c12; text-align: center; }
  p:empty { padding: 0; }
  [part="prompt"] { bottom: 0.75rem; font-size: 1.125em; font-weight: 600; }
  [part="hint"] { top: 0.75rem; color: #f2c265; }
`;

class CaptureError extends Error {
  constructor(code, message = DEFAULT_TEXTS[code], isTransient = false) {
    super(message);
    Object.assign(this, { code, isTransient });
  }
}

export class FaceverifyCapture extends HTMLElement {
  static observedAttributes = ["service-url", "session-id", "token"];
  // `texts` and `stream` are not class fields, which would overwrite values that a page set
  // before this module loaded.

  #video = createElement("video", { playsinline: "", "aria-hidden": "true" });
  #prompt = createElement("p", { part: "prompt", "aria-live": "assertive", dir: "auto" });
  #hint = createElement("p", { part: "hint", "aria-live": "polite", dir: "auto" });
  #root = createElement("div", { role: "group" });
  #controller;
  #sessionUrl;

  constructor() {
    super();
    const styleSheet = new CSSStyleSheet();
    styleSheet.replaceSync(STYLES);
    this.#video.muted = true;
    this.#root.append(this.#video, createArrow(), this.#hint, this.#prompt);
    this.attachShadow({ mode: "open" }).append(this.#root);
    this.shadowRoot.adoptedStyleSheets = [styleSheet];
  }

  connectedCallback() {
    this.attributeChangedCallback();
  }

  disconnectedCallback() {
    this.#controller?.abort();
    this.#sessionUrl = undefined;
  }

  attributeChangedCallback() {
    // A page sets the attributes one after another.
    queueMicrotask(() => this.isConnected && this.#startSession());
  }

  async #startSession() {
    const [serviceUrl, sessionId, token] = FaceverifyCapture.observedAttributes.map((name) =>
      this.getAttribute(name),
    );
    const baseUrl = (serviceUrl || new URL(".", import.meta.url).href).replace(/\/$/, "");
    const url = token && sessionId && `${baseUrl}/v1/sessions/${encodeURIComponent(sessionId)}`;
    if (url === this.#sessionUrl) return;
    this.#controller?.abort();
    this.#sessionUrl = url;
    if (!url) return this.#showState("");
    const controller = (this.#controller = new AbortController());
    let detail;
    try {
      this.#showState("starting");
      await this.#playCamera(controller);
      detail = { status: await this.#sendFrames(`${url}/frames`, token, controller.signal) };
    } catch (error) {
      const code = error instanceof CaptureError ? error.code : "camera_unavailable";
      detail = { status: "error", code, message: error.message };
    }
    if (controller.signal.aborted && !(controller.signal.reason instanceof CaptureError)) return;
    controller.abort();
    this.#showState(detail.code ?? detail.status);
    const options = { detail: { sessionId, ...detail }, bubbles: true, composed: true };
    this.dispatchEvent(new CustomEvent("faceverify-end", options));
  }

  async #playCamera(controller) {
    const { signal } = controller;
    const isOwnStream = !this.stream;
    const stream = this.stream ?? (await openCamera());
    const [track] = stream.getVideoTracks();
    // The element may have been removed while the permission prompt was open.
    if (signal.aborted && isOwnStream) track.stop();
    signal.throwIfAborted();
    signal.addEventListener("abort", () => {
      if (isOwnStream) track.stop();
      this.#video.srcObject = null;
    });
    const onEnded = () => controller.abort(new CaptureError("camera_unavailable"));
    track.addEventListener("ended", onEnded, { signal });
    this.#video.srcObject = stream;
    await this.#video.play();
  }

  /** Sends one frame at a time, and returns the session's final status. */
  async #sendFrames(url, token, signal) {
    const canvas = createElement("canvas");
    let retryCount = 0;
    this.#showState("face_camera");
    while (true) {
      const startTime = performance.now();
      let interval = RETRY_DELAY_MS;
      try {
        const image = await encodeFrame(this.#video, canvas);
        const progress = await sendFrame(url, token, image, signal);
        const { status, prompt, quality_issues: issues, box } = progress;
        if (status !== "pending") return status;
        // A turning head is blurred, and must not be told to hold still.
        const isRelevant = (name) => name !== "low_sharpness" || prompt === "face_camera";
        const hint = HINTS.filter(isRelevant).find((name) => issues.includes(name));
        this.#showState(prompt, box ? hint : "no_face");
        interval = box ? FRAME_INTERVAL_MS : NO_FACE_INTERVAL_MS;
        retryCount = 0;
      } catch (error) {
        signal.throwIfAborted();
        if (!error.isTransient || ++retryCount > MAX_RETRY_COUNT) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, startTime + interval - performance.now()));
      signal.throwIfAborted();
    }
  }

  #showState(state, hint) {
    const texts = { ...DEFAULT_TEXTS, ...this.texts };
    this.#root.ariaLabel = texts.label;
    this.#root.dataset.state = state;
    setText(this.#prompt, state && (texts[state] ?? texts.error));
    setText(this.#hint, texts[hint] ?? "");
  }
}

async function openCamera() {
  if (!isSecureContext) throw new CaptureError("insecure_context");
  return navigator.mediaDevices.getUserMedia(CAMERA_CONSTRAINTS).catch(({ name }) => {
    const code = name === "NotAllowedError" ? "camera_denied" : "camera_unavailable";
    throw new CaptureError(code);
  });
}

/** Returns the current frame as a JPEG. Only the preview's CSS mirrors it. */
function encodeFrame(video, canvas) {
  const scale = Math.min(1, MAX_FRAME_SIDE / Math.max(video.videoWidth, video.videoHeight));
  canvas.width = video.videoWidth * scale;
  canvas.height = video.videoHeight * scale;
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
}

async function sendFrame(url, token, image, signal) {
  const body = new FormData();
  body.append("image", image, "frame.jpg");
  let response, content;
  try {
    response = await fetch(url, {
      method: "POST",
      body,
      headers: { Authorization: `Bearer ${token}` },
      signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
    });
    content = await response.json();
  } catch {
    throw new CaptureError("network_error", undefined, true);
  }
  if (!response.ok) throw new CaptureError(content.code, content.detail, response.status >= 500);
  return content;
}

function setText(element, text) {
  // Screen readers announce every assignment, even of the same text.
  if (element.textContent !== text) element.textContent = text;
}

function createElement(tagName, attributes = {}, namespace = "http://www.w3.org/1999/xhtml") {
  const element = document.createElementNS(namespace, tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function createArrow() {
  const namespace = "http://www.w3.org/2000/svg";
  const attributes = { part: "arrow", viewBox: "0 0 24 24", "aria-hidden": "true" };
  const arrow = createElement("svg", attributes, namespace);
  arrow.append(createElement("path", { d: "M18 12H6m5-5-5 5 5 5" }, namespace));
  return arrow;
}

if (!customElements.get("faceverify-capture")) {
  customElements.define("faceverify-capture", FaceverifyCapture);
}
