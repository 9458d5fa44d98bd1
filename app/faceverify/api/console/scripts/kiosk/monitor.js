// A kiosk's camera. It looks for faces, and recovers from a failure of the camera or the service.

import { encodeFrame, openCamera } from "../camera/stream.js";
import { html } from "../dom.js";
import { ProblemError } from "../errors.js";

const DETECTION_INTERVAL_MS = 300;
const RETRY_DELAY_MS = 2_000;
const IDLE_TIMEOUT_MS = 60_000;
// An unchanged, empty scene is sent only this often, which still reveals an outage.
const HEARTBEAT_INTERVAL_MS = 5_000;
const THUMBNAIL_SIDE = 16;
const MIN_LEVEL_CHANGE = 24;

/**
 * Fires `detection` with `{image, faces, captureTime}` as its `detail`, `failure` with an error,
 * and `stop`.
 */
export class FaceMonitor extends EventTarget {
  video = html.video({ playsinline: true, "aria-hidden": "true" });
  #thumbnail = html
    .canvas({ width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE })
    .getContext("2d", { willReadFrequently: true });
  #context;
  #isRunning = false;
  #stopTime = 0;

  constructor(context) {
    super();
    this.#context = context;
    this.video.muted = true;
  }

  /** Keeps the camera on for at least `durationMs`, which may be Infinity. */
  async keepRunning(durationMs = IDLE_TIMEOUT_MS) {
    this.#stopTime = Math.max(this.#stopTime, performance.now() + durationMs);
    if (this.#isRunning) return;
    this.#isRunning = true;
    while (this.#isNeeded()) {
      const controller = new AbortController();
      const closeCamera = () => controller.abort();
      this.#context.signal.addEventListener("abort", closeCamera, { signal: controller.signal });
      await openCamera(this.video, controller.signal)
        .then((track) => this.#detectFaces(track))
        .catch((error) => this.#reportFailure(error))
        .finally(closeCamera);
    }
    this.#isRunning = false;
    this.dispatchEvent(new Event("stop"));
  }

  #isNeeded() {
    return !this.#context.signal.aborted && performance.now() < this.#stopTime;
  }

  async #detectFaces(track) {
    let emptyScene = null;
    while (this.#isNeeded()) {
      if (track.readyState === "ended") {
        throw new ProblemError("camera_unavailable", "The camera was disconnected.");
      }
      const scene = this.#sampleScene();
      if (!emptyScene || hasChanged(emptyScene, scene)) {
        emptyScene = null;
        try {
          const { image } = await encodeFrame(this.video);
          const { faces } = await this.#context.api.detectFaces(image);
          if (!faces.length) emptyScene = scene;
          const detail = { image, faces, captureTime: scene.time };
          this.dispatchEvent(new CustomEvent("detection", { detail }));
        } catch (error) {
          await this.#reportFailure(error);
        }
      }
      await sleep(DETECTION_INTERVAL_MS);
    }
  }

  #sampleScene() {
    this.#thumbnail.drawImage(this.video, 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    const { data: levels } = this.#thumbnail.getImageData(0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    return { levels, time: performance.now() };
  }

  async #reportFailure(error) {
    this.dispatchEvent(new CustomEvent("failure", { detail: error }));
    await sleep(RETRY_DELAY_MS);
  }
}

function hasChanged(earlier, later) {
  return (
    later.time - earlier.time >= HEARTBEAT_INTERVAL_MS ||
    later.levels.some((level, index) => Math.abs(level - earlier.levels[index]) >= MIN_LEVEL_CHANGE)
  );
}

function sleep(delayMs) {
  return new Promise((resolve) => setTimeout(resolve, delayMs));
}
