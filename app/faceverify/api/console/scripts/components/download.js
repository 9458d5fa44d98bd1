// Saving a response as a file. A plain link could not send the key.

import { html } from "../dom.js";
import { renderButton } from "./controls.js";

const URL_LIFETIME_MS = 60_000;

/** `loadFile()` resolves to a Blob. `output` shows the progress and any error. */
export function renderDownloadButton(text, fileName, loadFile, output) {
  async function downloadFile() {
    const href = URL.createObjectURL(await loadFile());
    html.a({ href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MS);
  }
  const onclick = () => output.runTask("Downloading…", downloadFile);
  return renderButton(text, { icon: "download", onclick });
}
