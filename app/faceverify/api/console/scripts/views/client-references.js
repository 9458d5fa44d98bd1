// A client's stored references, each with its crop if the key may see it.

import { renderButton } from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { renderPreview } from "../components/files.js";
import { renderQuality } from "../components/reference-list.js";
import { renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import { describeError } from "../error-messages.js";
import { formatTime } from "../format.js";

const { code, div, p, span } = html;

const CROP_WIDTH = 192;

/** Returns a function that renders the table for a client's `images`. */
export function createReferenceTable({ api, scopes, signal, clientId }, changeClient) {
  // The log records each download, so a refresh must not repeat it.
  const cropsById = new Map();

  function renderCrop({ image_id: imageId, has_crop: hasCrop }) {
    if (!hasCrop) return span({ class: "hint" }, "Not stored");
    if (!cropsById.has(imageId)) cropsById.set(imageId, api.getCrop(clientId, imageId, signal));
    const element = div({ class: "crop" });
    cropsById.get(imageId).then(
      (crop) => element.append(renderPreview(crop, CROP_WIDTH, "Stored crop of the face")),
      (error) => {
        cropsById.delete(imageId);
        element.append(span({ class: "hint" }, describeError(error).title));
      },
    );
    return element;
  }

  async function removeReference(image) {
    const isConfirmed = await confirmAction({
      title: "Remove this reference?",
      message: [
        scopes.has("images") && image.has_crop && renderCrop(image),
        `The reference from ${formatTime(image.created_at)} is erased. This cannot be undone.`,
      ],
      actions: [{ text: "Remove reference", style: "danger" }],
      signal,
    });
    if (!isConfirmed) return;
    const change = () => api.deleteImage(clientId, image.image_id);
    changeClient(change, "Reference removed", "The other references still apply.");
  }

  function renderRemoveButton(image) {
    return renderButton("Remove", {
      class: "quiet",
      "aria-label": `Remove reference ${image.image_id}`,
      onclick: () => removeReference(image),
    });
  }

  return (images) => {
    // The service keeps the last reference; erasing the client removes it.
    const canRemove = scopes.has("manage") && images.length > 1;
    const columns = [
      scopes.has("images") && { title: "Crop", render: renderCrop },
      { title: "Added", style: "time", render: (image) => formatTime(image.created_at) },
      { title: "Image id", style: "secondary wrapped", render: (image) => code(image.image_id) },
      {
        title: "Quality",
        style: "wrapped",
        render: (image) => renderQuality(image.quality_issues),
      },
      canRemove && { title: "Action", style: "number", render: renderRemoveButton },
    ];
    return [
      renderTable("References", columns.filter(Boolean), images),
      !scopes.has("images") &&
        p({ class: "hint" }, "A key with the images scope sees each reference’s crop here."),
    ];
  };
}
