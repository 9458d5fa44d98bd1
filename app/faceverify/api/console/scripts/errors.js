/** An error to show: a problem from the API, or a failure of the network or the camera. */
export class ProblemError extends Error {
  /** `members` holds the other members of the API's problem, such as `image_index`. */
  constructor(code, detail, { retryAfterSeconds = 0, members = {} } = {}) {
    super(detail);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
    this.members = members;
  }
}

export function isAbortError(error) {
  return error.name === "AbortError";
}
