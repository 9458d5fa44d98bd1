// The images that are about to be enrolled, each with what /v1/detect found in it.

import { canRunSession } from "../camera/liveness-dialog.js";
import { html, setChildren } from "../dom.js";
import { describeError } from "../error-messages.js";
import { ProblemError } from "../errors.js";
import { formatName } from "../format.js";
import { renderBadge, renderButton } from "./controls.js";
import { renderPreview } from "./files.js";

const { div, li, p, ol } = html;

const MAX_IMAGE_COUNT = 10;
const THUMBNAIL_WIDTH = 320;

export class ReferenceList {
  #list = ol({ class: "references" });
  #summary = p({ class: "hint", "aria-live": "polite", tabindex: -1 });
  #items = new Map();
  #pendingDetections = Promise.resolve();
  #context;
  #onChange;
  element = div({ class: "stack compact" }, this.#list, this.#summary);

  constructor(context, onChange) {
    this.#context = context;
    this.#onChange = onChange;
    this.#updateSummary();
  }

  get images() {
    return [...this.#items.keys()];
  }

  /** Adds all of `entries`, each `{image, faces}` with optional `faces`, or throws. */
  addImages(entries) {
    const imageCount = this.#items.size + entries.length;
    if (imageCount > MAX_IMAGE_COUNT) {
      throw new ProblemError(
        "too_many_images",
        `That makes ${imageCount} images, and one enrollment takes up to ${MAX_IMAGE_COUNT}.`,
      );
    }
    for (const entry of entries) this.#addImage(entry);
    this.#updateSummary();
  }

  removeImages(images) {
    for (const image of images) {
      this.#items.get(image)?.remove();
      this.#items.delete(image);
    }
    this.#updateSummary();
  }

  /** Marks `image` as the one that the service refused, and unmarks all others. */
  markImage(image, reason) {
    for (const [candidate, item] of this.#items) {
      item.classList.toggle("refused", candidate === image);
      setChildren(item.lastChild, candidate === image && renderBadge(reason, "failure"));
    }
  }

  #addImage({ image, faces }) {
    const { api, signal } = this.#context;
    const findings = div({ class: "findings" }, renderBadge("Checking…"));
    const removeButton = renderButton(null, {
      icon: "cross",
      "aria-label": `Remove ${image.name ?? "camera frame"}`,
      onclick: () => {
        this.removeImages([image]);
        this.#summary.focus();
        this.#onChange();
      },
    });
    const preview = renderPreview(image, THUMBNAIL_WIDTH);
    this.#items.set(image, li(preview, removeButton, findings, div({ class: "refusal" })));
    this.#list.append(this.#items.get(image));
    // One request at a time, so that ten large files cannot fill the service's queue.
    this.#pendingDetections = this.#pendingDetections
      .then(async () => renderFindings(faces ?? (await api.detectFaces(image, signal)).faces))
      .catch((error) => p({ class: "image-error" }, describeError(error).message))
      .then((content) => setChildren(findings, content));
  }

  #updateSummary() {
    this.#summary.textContent = this.#items.size
      ? `${this.#items.size} of up to ${MAX_IMAGE_COUNT} images.`
      : canRunSession(this.#context)
        ? "With no images, Enroll opens the camera, asks for head turns and stores three frames."
        : "Add three images, with the head turned slightly. One alone verifies less reliably.";
  }
}

function renderFindings(faces) {
  if (!faces.length) return renderBadge("No face", "failure");
  if (faces.length > 1) return renderBadge(`${faces.length} faces`, "warning");
  return renderQuality(faces[0].quality_issues);
}

export function renderQuality(qualityIssues) {
  return qualityIssues.length
    ? qualityIssues.map((issue) => renderBadge(formatName(issue), "warning"))
    : renderBadge("Good", "success");
}
