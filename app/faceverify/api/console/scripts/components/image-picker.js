// The source of one image: a chosen file if there is one, otherwise the camera.

import { CameraPanel } from "../camera/panel.js";
import { html, setChildren } from "../dom.js";
import { ProblemError } from "../errors.js";
import { renderButton } from "./controls.js";
import { addDropTarget, renderFileButton, renderPreview } from "./files.js";
import { renderEmptyState } from "./notices.js";

const { div, h2, section, span } = html;

const PREVIEW_WIDTH = 960;

/** Returns `{element, camera, hasFile, getImage}`. `onChange()` is called when the file changes. */
export function createImagePicker(context, { title, onChange, hasCamera = true }) {
  const camera = hasCamera && !context.isAligned ? new CameraPanel(context) : null;
  const stage = div();
  const fileName = span({ class: "hint" });
  const [fileButton, fileInput] = renderFileButton("Choose file", selectFiles);
  const removeButton = renderButton(camera ? "Use camera" : "Remove", {
    class: "quiet",
    onclick() {
      selectFiles([]);
      fileButton.focus();
    },
  });
  let file;

  function selectFiles(files) {
    [file] = files;
    camera?.stop();
    showSource();
    onChange();
  }

  function showSource() {
    const content = file ? renderPreview(file, PREVIEW_WIDTH) : camera?.element;
    setChildren(stage, content ?? renderDropPrompt(context));
    fileName.textContent = file?.name ?? (camera ? "or drop one here" : "");
    removeButton.hidden = !file;
  }

  async function getImage() {
    if (file) return file;
    if (camera) return (await camera.captureFrame()).image;
    throw new ProblemError("no_image", `Choose a file for "${title}".`);
  }

  showSource();
  const element = section(
    { class: "card source", "aria-label": title },
    h2(title),
    stage,
    div({ class: "toolbar" }, fileButton, fileInput, fileName, removeButton),
  );
  return { element: addDropTarget(element, selectFiles), camera, hasFile: () => !!file, getImage };
}

export function renderDropPrompt({ isAligned }) {
  const message = isAligned
    ? "This model takes face crops as they are, so it cannot use the camera."
    : "A badge photo, for example.";
  return div({ class: "drop-prompt" }, renderEmptyState("image", "Drop an image here", message));
}
