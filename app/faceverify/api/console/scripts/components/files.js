// Choosing, dropping and previewing image files.

import { html } from "../dom.js";
import { renderButton } from "./controls.js";
import { renderIcon } from "./icons.js";

/** `attributes` are those of the file input. */
export function renderFileButton(text, onFiles, { icon = "image", ...attributes } = {}) {
  const input = html.input({
    type: "file",
    accept: "image/*,.heic,.heif,.pgm,.ppm",
    hidden: true,
    ...attributes,
    onchange() {
      if (input.files.length) onFiles([...input.files]);
      input.value = "";
    },
  });
  return [renderButton(text, { icon, onclick: () => input.click() }), input];
}

export function addDropTarget(element, onFiles) {
  element.addEventListener("dragover", () => element.classList.add("dragging"));
  element.addEventListener("dragleave", () => element.classList.remove("dragging"));
  element.addEventListener("drop", ({ dataTransfer }) => {
    element.classList.remove("dragging");
    if (dataTransfer.files.length) onFiles([...dataTransfer.files]);
  });
  return element;
}

/** Shows `image` at `width` pixels, or an icon for a format that the browser cannot decode. */
export function renderPreview(image, width, label = image.name ?? "Camera frame") {
  const element = html.div({ class: "preview", role: "img", "aria-label": label });
  // A canvas needs no blob: URL, which the Content-Security-Policy would have to allow.
  createImageBitmap(image, { resizeWidth: width, resizeQuality: "medium" }).then(
    (bitmap) => {
      const canvas = html.canvas({ width: bitmap.width, height: bitmap.height });
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
      element.append(canvas);
    },
    () => element.append(renderIcon("image")),
  );
  return element;
}
