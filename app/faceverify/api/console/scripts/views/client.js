// One client: its state, its references, and the actions that change them.

import {
  renderBadge,
  renderButton,
  renderClientId,
  renderViewLink,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { createLoader } from "../components/loader.js";
import { renderActions, renderNotice } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { renderQuality } from "../components/reference-list.js";
import { renderStatistics, renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import { formatCount, formatScore, formatTime, formatViewUrl } from "../format.js";

const { a, code, div, h2 } = html;

const THRESHOLD_SOURCES = {
  trained: "From the model’s training images of this client",
  cohort: "From the most similar faces in the model’s cohort",
  model: "The model’s minimum for the FAR target",
  deployment: "From the most similar clients enrolled here",
};

function isLocked(client) {
  return Boolean(client.locked_until);
}

export function renderClientStatus(client) {
  if (isLocked(client)) return renderBadge("Locked", "failure");
  const failureCount = client.failed_attempt_count;
  return failureCount
    ? renderBadge(formatCount(failureCount, "failed claim"), "warning")
    : renderBadge("Active", "success");
}

export function renderClient({ api, scopes, signal, clientId }) {
  const output = new TaskOutput();
  const loader = createLoader(
    signal,
    (loadSignal) => api.getClient(clientId, loadSignal),
    renderDetails,
  );

  /** Reloads after a failure too, whose cause may be a change by someone else. */
  function changeClient(progressText, change, title, message) {
    output.runTask(progressText, async () => {
      await change().finally(loader.reload);
      return renderNotice("success", title, message);
    });
  }

  function unlockClient() {
    const message = "The count of failed claims is reset.";
    changeClient("Unlocking…", () => api.unlockClient(clientId), "Unlocked", message);
  }

  async function removeReference(imageId) {
    const message = "The reference is erased. This cannot be undone.";
    const actions = [{ text: "Remove reference", style: "danger" }];
    if (!(await confirmAction({ title: "Remove this reference?", message, actions, signal })))
      return;
    const change = () => api.deleteImage(clientId, imageId);
    changeClient("Removing…", change, "Reference removed", "The other references still apply.");
  }

  async function deleteClient() {
    const title = ["Delete ", renderClientId(clientId), "?"];
    const message = "The client’s references and attempts are erased. This cannot be undone.";
    const actions = [{ text: "Delete client", style: "danger" }];
    if (!(await confirmAction({ title, message, actions, signal }))) return;
    output.runTask("Deleting…", async () => {
      await api.deleteClient(clientId);
      loader.element.remove();
      output.element.focus();
      return renderNotice("success", "Deleted", [renderClientId(clientId), " was erased."]);
    });
  }

  function renderRemoveButton({ image_id: imageId }) {
    return renderButton("Remove", {
      class: "quiet",
      "aria-label": `Remove reference ${imageId}`,
      onclick: () => removeReference(imageId),
    });
  }

  function renderDetails(client) {
    const columns = [
      { title: "Added", style: "time", render: (image) => formatTime(image.created_at) },
      { title: "Image id", style: "secondary", render: (image) => code(image.image_id) },
      { title: "Quality", render: (image) => renderQuality(image.quality_issues) },
      // The service keeps the last reference; deleting the client removes it.
      client.images.length > 1 && { title: "Action", style: "number", render: renderRemoveButton },
    ];
    return [
      div(
        { class: "list-heading" },
        h2({ class: "client-heading" }, renderClientId(client.client_id)),
        renderActions(
          client.failed_attempt_count > 0 &&
            renderButton("Unlock", { class: "primary", onclick: unlockClient }),
          scopes.has("verify") && renderViewLink("Verify", "verify", clientId),
          scopes.has("enroll") && renderViewLink("Add references", "enroll", clientId),
          renderViewLink("View attempts", "attempts", clientId),
          renderButton("Delete…", { class: "danger", onclick: deleteClient }),
        ),
      ),
      renderSummary(client),
      renderTable("References", columns.filter(Boolean), client.images),
    ];
  }

  const backLink = a({ class: "back-link", href: formatViewUrl("clients") }, "All clients");
  return [backLink, output.element, loader.element];
}

function renderSummary(client) {
  const failures = `${formatCount(client.failed_attempt_count, "failed claim")} in a row`;
  const source = client.threshold_source;
  return renderStatistics([
    isLocked(client)
      ? ["Status", "Locked", `Until ${formatTime(client.locked_until)}, after ${failures}`]
      : ["Status", "Active", failures],
    ["References", client.images.length, `First enrolled ${formatTime(client.created_at)}`],
    [
      "Threshold",
      formatScore(client.threshold) || "Needs the scores scope",
      THRESHOLD_SOURCES[source],
    ],
  ]);
}
