// One request to the API. Paths are relative to the page, so they hold under any root path.

import { isAbortError, ProblemError } from "./errors.js";

/**
 * Resolves to the response's JSON or Blob, or throws a ProblemError. `form` lists the arguments of
 * FormData.append for each part. An array in `query` repeats its parameter.
 */
export async function sendRequest(key, method, path, options) {
  const { query = {}, form, json, timeoutMs, signal } = options;
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value) url.searchParams.append(name, value);
  }
  const headers = { Authorization: `Bearer ${key}` };
  if (json) headers["Content-Type"] = "application/json";
  try {
    const response = await fetch(url, {
      method,
      headers,
      body: form ? createFormData(form) : JSON.stringify(json),
      cache: "no-store",
      signal: AbortSignal.any(
        [timeoutMs && AbortSignal.timeout(timeoutMs), signal].filter(Boolean),
      ),
    });
    if (!response.ok) throw await readProblem(response);
    if (response.status === 204) return null;
    return await (hasType(response, "application/json") ? response.json() : response.blob());
  } catch (error) {
    if (isAbortError(error) || error instanceof ProblemError) throw error;
    throw new ProblemError(
      "network_error",
      "The request got no response. Check that the service is running, then try again.",
    );
  }
}

function createFormData(parts) {
  const formData = new FormData();
  for (const part of parts) formData.append(...part);
  return formData;
}

function hasType(response, mediaType) {
  return response.headers.get("Content-Type")?.startsWith(mediaType);
}

async function readProblem(response) {
  if (!hasType(response, "application/problem+json")) {
    const detail = `A proxy or another server answered with HTTP status ${response.status}.`;
    return new ProblemError("network_error", detail);
  }
  const { code, detail, ...members } = await response.json();
  const retryAfterSeconds = Number(response.headers.get("Retry-After"));
  return new ProblemError(code, detail, { retryAfterSeconds, members });
}
