// The public HTTP API. Paths are relative to the page, so they hold under any root path.

import { isAbortError, ProblemError } from "./errors.js";

const READ_TIMEOUT_MS = 15_000;

export class Api {
  /** The timeout of a request that uploads or changes something. */
  timeoutMs = 120_000;
  #key;
  #onUnauthorized;

  constructor(key, onUnauthorized) {
    this.#key = key;
    this.#onUnauthorized = onUnauthorized;
  }

  getKey = () => this.#sendRequest("GET", "key");
  getModel = (signal) => this.#sendRequest("GET", "model", { signal });
  listClients = (query, signal) => this.#sendRequest("GET", "clients", { query, signal });
  listAttempts = (query, signal) => this.#sendRequest("GET", "attempts", { query, signal });
  getClient = (clientId, signal) => this.#sendRequest("GET", getClientPath(clientId), { signal });
  deleteClient = (clientId) => this.#sendRequest("DELETE", getClientPath(clientId));
  unlockClient = (clientId) => this.#sendRequest("POST", `${getClientPath(clientId)}/unlock`);

  createSession = (json, signal) => this.#sendRequest("POST", "sessions", { json, signal });
  getSession = (sessionId, signal) => this.#sendRequest("GET", `sessions/${sessionId}`, { signal });

  deleteImage(clientId, imageId) {
    const path = `${getClientPath(clientId)}/images/${encodeURIComponent(imageId)}`;
    return this.#sendRequest("DELETE", path);
  }

  enrollClient(clientId, images, query) {
    const files = images.map((image) => ["images", image]);
    return this.#sendRequest("POST", `${getClientPath(clientId)}/enroll`, { files, query });
  }

  verifyClaim(clientId, image) {
    const files = [["image", image]];
    return this.#sendRequest("POST", `${getClientPath(clientId)}/verify`, { files });
  }

  identifyFace(image) {
    return this.#sendRequest("POST", "identify", { files: [["image", image]] });
  }

  compareImages(sourceImage, targetImage) {
    const files = Object.entries({ source_image: sourceImage, target_image: targetImage });
    return this.#sendRequest("POST", "compare", { files });
  }

  detectFaces(image, signal) {
    return this.#sendRequest("POST", "detect", { files: [["image", image]], signal });
  }

  async #sendRequest(method, path, { query = {}, files, json, signal } = {}) {
    const url = new URL(`v1/${path}`, document.baseURI);
    url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
    const body = files ? new FormData() : json && createJsonBody(json);
    for (const [name, file] of files ?? []) body.append(name, file, "image");
    const timeoutMs = Math.min(this.timeoutMs, method === "GET" ? READ_TIMEOUT_MS : Infinity);
    const response = await fetch(url, {
      method,
      body,
      headers: { Authorization: `Bearer ${this.#key}` },
      cache: "no-store",
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), signal].filter(Boolean)),
    }).catch((error) => {
      if (isAbortError(error)) throw error;
      throw new ProblemError(
        "network_error",
        "The request got no response. Check that the service is running, then try again.",
      );
    });
    if (response.ok) return response.status === 204 ? null : response.json();
    const error = await readProblem(response);
    if (response.status === 401) this.#onUnauthorized(error);
    throw error;
  }
}

function createJsonBody(json) {
  return new Blob([JSON.stringify(json)], { type: "application/json" });
}

async function readProblem(response) {
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    const detail = `A proxy or another server answered with HTTP status ${response.status}.`;
    return new ProblemError("network_error", detail);
  }
  const { code, detail, ...members } = await response.json();
  const retryAfterSeconds = Number(response.headers.get("Retry-After"));
  return new ProblemError(code, detail, { retryAfterSeconds, members });
}

/** Throws for an id that would select another route, and so never reach the API's own check. */
export function validateClientId(clientId) {
  if (["", ".", ".."].includes(clientId) || clientId.includes("/")) {
    throw new ProblemError(
      "invalid_client_id",
      `The client id "${clientId}" is invalid. It cannot be empty, "." or "..", or contain "/".`,
    );
  }
}

function getClientPath(clientId) {
  validateClientId(clientId);
  return `clients/${encodeURIComponent(clientId)}`;
}
