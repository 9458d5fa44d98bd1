// The routes of the public HTTP API.

import { ProblemError } from "./errors.js";
import { sendRequest } from "./request.js";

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
  listGroups = (signal) => this.#sendRequest("GET", "groups", { signal });
  updateClient = (clientId, json) => this.#sendRequest("PATCH", getClientPath(clientId), { json });
  deleteClient = (clientId, query) =>
    this.#sendRequest("DELETE", getClientPath(clientId), { query });
  unlockClient = (clientId) => this.#sendRequest("POST", `${getClientPath(clientId)}/unlock`);
  deleteImage = (clientId, imageId) => this.#sendRequest("DELETE", getImagePath(clientId, imageId));

  createSession = (json, signal) => this.#sendRequest("POST", "sessions", { json, signal });
  getSession = (sessionId, signal) => this.#sendRequest("GET", `sessions/${sessionId}`, { signal });

  exportClients = (filters) => this.#downloadFile("clients", { ...filters, format: "csv" });
  exportAttempts = (filters) => this.#downloadFile("attempts", { ...filters, format: "csv" });
  exportClient = (clientId) => this.#downloadFile(`${getClientPath(clientId)}/export`);

  /** Resolves to the values of an enumeration in the OpenAPI document, such as `Outcome`. */
  async listValues(schemaName, signal) {
    const { components } = await this.#sendRequest("GET", "../openapi.json", { signal });
    return components.schemas[schemaName].enum;
  }

  listKeys = (signal) => this.#sendRequest("GET", "keys", { signal });
  createKey = (json) => this.#sendRequest("POST", "keys", { json });
  revokeKey = (name) => this.#sendRequest("DELETE", `keys/${encodeURIComponent(name)}`);

  getCrop(clientId, imageId, signal) {
    return this.#sendRequest("GET", getImagePath(clientId, imageId), { signal });
  }

  enrollClient(clientId, images, query) {
    const form = createImageParts("images", ...images);
    return this.#sendRequest("POST", `${getClientPath(clientId)}/enroll`, { form, query });
  }

  verifyClaim(clientId, image) {
    const form = createImageParts("image", image);
    return this.#sendRequest("POST", `${getClientPath(clientId)}/verify`, { form });
  }

  identifyFace(image) {
    return this.#sendRequest("POST", "identify", { form: createImageParts("image", image) });
  }

  compareImages(sourceImage, targetImage) {
    const form = [
      ...createImageParts("source_image", sourceImage),
      ...createImageParts("target_image", targetImage),
    ];
    return this.#sendRequest("POST", "compare", { form });
  }

  detectFaces(image, signal) {
    return this.#sendRequest("POST", "detect", { form: createImageParts("image", image), signal });
  }

  readTable(table, paths, query) {
    const form = Object.entries({ table, paths: JSON.stringify(paths) });
    return this.#sendRequest("POST", "import/table", { form, query });
  }

  importClients(records, images, query) {
    const form = [["records", JSON.stringify(records)], ...createImageParts("images", ...images)];
    return this.#sendRequest("POST", "import/clients", { form, query });
  }

  syncClients(clientIds, query) {
    return this.#sendRequest("POST", "import/sync", { json: { client_ids: clientIds }, query });
  }

  /** Has no timeout, since an export may stream a million rows. */
  #downloadFile(path, query) {
    return this.#sendRequest("GET", path, { query, timeoutMs: null });
  }

  #sendRequest(method, path, options) {
    const timeoutMs = Math.min(this.timeoutMs, method === "GET" ? READ_TIMEOUT_MS : Infinity);
    return sendRequest(this.#key, method, path, { timeoutMs, ...options }).catch((error) => {
      if (error.code === "unauthorized") this.#onUnauthorized(error);
      throw error;
    });
  }
}

/** Omits the files' names, which may name a person. */
function createImageParts(fieldName, ...images) {
  return images.map((image) => [fieldName, image, "image"]);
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

function getImagePath(clientId, imageId) {
  return `${getClientPath(clientId)}/images/${encodeURIComponent(imageId)}`;
}
