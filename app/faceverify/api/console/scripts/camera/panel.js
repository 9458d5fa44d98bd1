// The camera's preview, with the face box, guidance, and the reason when the camera is off.

import { renderButton } from "../components/controls.js";
import { renderEmptyState } from "../components/notices.js";
import { html, setChildren, svg } from "../dom.js";
import { describeError } from "../error-messages.js";
import { isAbortError } from "../errors.js";
import { getGuidance, renderFaceBox } from "./guidance.js";
import { CameraSession } from "./session.js";

const { div, p, video } = html;

const OFF_MESSAGE = "It starts when it is needed, and stops after a minute without use.";

export class CameraPanel {
  #video = video({ playsinline: true, "aria-hidden": "true" });
  #overlay = svg.svg({ class: "face-boxes", "aria-hidden": "true" });
  #guidance = p({ class: "guidance", "aria-live": "polite" });
  #offState = div({ class: "camera-off", "aria-live": "polite" });
  #toggleButton = renderButton(null, {
    class: "camera-toggle",
    onclick: () => (this.#session ? this.stop() : this.start()),
  });
  #session = null;
  #context;
  element = div(
    { class: "camera" },
    this.#video,
    this.#overlay,
    this.#offState,
    this.#guidance,
    this.#toggleButton,
  );

  constructor(context) {
    this.#context = context;
    this.#video.muted = true;
    this.#showOffState();
  }

  start() {
    if (this.#session) return;
    const session = (this.#session = new CameraSession(this.#context.signal));
    session.signal.addEventListener("abort", () => {
      this.#session = null;
      this.#showOffState(isAbortError(session.signal.reason) ? null : session.signal.reason);
    });
    this.element.dataset.state = "waiting";
    this.#toggleButton.textContent = "Stop camera";
    setChildren(this.#offState);
    this.#setGuidance("Starting the camera…");
    session
      .run({
        api: this.#context.api,
        video: this.#video,
        onDetection: (detection) => this.#showDetection(detection),
        onError: (error) => this.#showError(error),
      })
      .catch((error) => session.stop(error));
  }

  stop() {
    this.#session?.stop();
  }

  /** Starts the camera if it is off, and resolves to `{image, faces}` for a new frame. */
  captureFrame() {
    this.start();
    return this.#session.captureFrame();
  }

  #showDetection({ faces, width, height }) {
    const { text, isReady } = getGuidance(faces);
    this.element.dataset.state = isReady ? "ready" : "waiting";
    this.element.classList.toggle("portrait", height > width);
    this.#overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    setChildren(this.#overlay, faces.map(renderFaceBox));
    this.#setGuidance(text);
  }

  #showError(error) {
    this.element.dataset.state = "waiting";
    setChildren(this.#overlay);
    this.#setGuidance(describeError(error).title);
  }

  #showOffState(error) {
    this.element.dataset.state = "off";
    this.#toggleButton.textContent = "Start camera";
    setChildren(this.#overlay);
    this.#setGuidance("");
    setChildren(
      this.#offState,
      error
        ? renderEmptyState("alert", "The camera is unavailable", error.message)
        : renderEmptyState("camera", "The camera is off", OFF_MESSAGE),
    );
  }

  #setGuidance(text) {
    // Screen readers announce every assignment, even of the same text.
    if (this.#guidance.textContent !== text) this.#guidance.textContent = text;
  }
}
