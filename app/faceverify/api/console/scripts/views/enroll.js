import { CameraPanel } from "../camera/panel.js";
import { renderButton } from "../components/controls.js";
import { EnrollmentForm } from "../components/enrollment-form.js";
import { addDropTarget, renderFileButton } from "../components/files.js";
import { renderDropPrompt } from "../components/image-picker.js";
import { TaskOutput } from "../components/output.js";
import { html } from "../dom.js";

const { div, h2, p, section } = html;

export function renderEnroll(context) {
  const form = context.getDraft(EnrollmentForm);
  const camera = context.isAligned ? null : new CameraPanel(context);
  // Each has its own output, so that none waits for another or for an upload.
  const [captureOutput, fileOutput] = [new TaskOutput(), new TaskOutput()];
  form.prefillId(context.clientId);
  form.stopCamera = () => camera?.stop();
  for (const output of [captureOutput, fileOutput]) {
    form.element.addEventListener("submit", output.clear, { signal: context.signal });
  }

  function addImages(entries) {
    for (const output of [form.output, captureOutput, fileOutput]) output.clear();
    form.references.addImages(entries);
  }

  function captureImage() {
    captureOutput.runTask("Capturing…", async () => addImages([await camera.captureFrame()]));
  }

  function addFiles(files) {
    fileOutput.runTask("Adding…", () => addImages(files.map((image) => ({ image }))));
  }

  const source = section(
    { class: "card source" },
    h2({ class: "step" }, "Add images of the face"),
    camera?.element ?? renderDropPrompt(context),
    div(
      { class: "toolbar" },
      camera &&
        renderButton("Capture", { class: "primary", icon: "camera", onclick: captureImage }),
      renderFileButton("Choose files", addFiles, { multiple: true }),
      camera && p({ class: "hint" }, "or drop them here"),
    ),
    captureOutput.element,
    fileOutput.element,
  );
  return addDropTarget(div({ class: "columns" }, source, form.element), addFiles);
}
