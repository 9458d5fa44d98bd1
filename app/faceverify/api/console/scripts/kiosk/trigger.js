// Decides when someone has stepped up to a hands-free kiosk.

const MIN_PRESENT_FRAME_COUNT = 2;
const MIN_COOLDOWN_MS = 10_000;
const MAX_COOLDOWN_MS = 300_000;

export class PresenceTrigger {
  #presentFrameCount = 0;
  #cooldownMs = 0;
  #readyTime = 0;
  #retryTime = 0;

  /** Returns whether an attempt should start, given the `faces` of the latest frame. */
  observeFaces(faces) {
    if (!faces.some(isNear)) this.#presentFrameCount = this.#cooldownMs = this.#readyTime = 0;
    else this.#presentFrameCount += 1;
    return this.#presentFrameCount >= MIN_PRESENT_FRAME_COUNT && !this.isCoolingDown();
  }

  isCoolingDown() {
    return performance.now() < Math.max(this.#readyTime, this.#retryTime);
  }

  /**
   * Call it when an attempt ends. A face that stays in view, such as a poster's, waits twice as
   * long after each attempt, so it cannot use up the key's failure limit.
   */
  startCooldown(retryAfterSeconds = 0) {
    this.#cooldownMs = Math.min(2 * this.#cooldownMs || MIN_COOLDOWN_MS, MAX_COOLDOWN_MS);
    this.#readyTime = performance.now() + this.#cooldownMs;
    this.#retryTime = performance.now() + 1_000 * retryAfterSeconds;
  }
}

/** A small face is that of someone who only walks past. */
export function isNear(face) {
  return !face.quality_issues.includes("small_face");
}
