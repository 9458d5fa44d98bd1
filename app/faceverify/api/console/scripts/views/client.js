// One client: its state, its references, and the actions that change them.

import {
  renderBadge,
  renderButton,
  renderCard,
  renderClientId,
  renderName,
  renderViewLink,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { renderDownloadButton } from "../components/download.js";
import { createLoader } from "../components/loader.js";
import { renderActions, renderNotice } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { renderGroups } from "../components/site-fields.js";
import { renderProperties, renderStatistics } from "../components/tables.js";
import { html } from "../dom.js";
import {
  formatCount,
  formatJsonValue,
  formatName,
  formatScore,
  formatTime,
  formatViewUrl,
} from "../format.js";
import { editClient } from "./client-editor.js";
import { createReferenceTable } from "./client-references.js";

const { a, div, h2, p } = html;

const STATUS_TONES = { enabled: "success", disabled: "", expired: "warning", locked: "failure" };
const THRESHOLD_SOURCES = {
  trained: "From the model’s training images of this client",
  cohort: "From the most similar faces in the model’s cohort",
  model: "The model’s minimum for the FAR target",
  deployment: "From the most similar clients enrolled here",
};

export function renderClientStatus({ status, failed_attempt_count: failureCount }) {
  return status === "enabled" && failureCount
    ? renderBadge(formatCount(failureCount, "failed claim"), "warning")
    : renderBadge(formatName(status), STATUS_TONES[status]);
}

export function renderClient(context) {
  const { api, scopes, signal, clientId } = context;
  const output = new TaskOutput();
  const renderReferences = createReferenceTable(context, changeClient);
  const loadClient = (loadSignal) => api.getClient(clientId, loadSignal);
  const loader = createLoader(signal, loadClient, renderDetails);

  /** Reloads after a failure too, whose cause may be a change by someone else. */
  function changeClient(change, title, message) {
    output.runTask("Saving…", async () => {
      await change().finally(loader.reload);
      return renderNotice("success", title, message);
    });
  }

  function unlockClient() {
    const message = "The count of failed claims is reset.";
    changeClient(() => api.unlockClient(clientId), "Unlocked", message);
  }

  function setEnabled(enabled) {
    const message = enabled
      ? "The client can be verified until any expiry date."
      : "The client is never verified or matched. Nothing was erased.";
    const change = () => api.updateClient(clientId, { enabled });
    changeClient(change, enabled ? "Enabled" : "Disabled", message);
  }

  async function eraseClient() {
    const choice = await confirmAction({
      title: ["Erase ", renderClientId(clientId), "?"],
      message:
        "The client’s face and fields are erased, which cannot be undone. Its attempts can " +
        "stay in the log until they expire. To block someone for a while, disable them instead.",
      actions: [
        { text: "Erase, but keep attempts", value: "keep", style: "danger" },
        { text: "Erase everything", value: "all", style: "danger" },
      ],
      signal,
    });
    if (!choice) return;
    output.runTask("Erasing…", async () => {
      await api.deleteClient(clientId, { keep_attempts: choice === "keep" });
      loader.element.remove();
      output.element.focus();
      return renderNotice("success", "Erased", [renderClientId(clientId), " was erased."]);
    });
  }

  function renderManagement(client) {
    async function openEditor() {
      output.clear();
      await editClient(context, client);
      loader.reload();
    }
    return [
      client.failed_attempt_count > 0 &&
        renderButton("Unlock", { class: "primary", onclick: unlockClient }),
      renderButton("Edit…", { onclick: openEditor }),
      renderButton(client.enabled ? "Disable" : "Enable", {
        onclick: () => setEnabled(!client.enabled),
      }),
      renderButton("Erase…", { class: "danger", onclick: eraseClient }),
    ];
  }

  function renderDetails(client) {
    const canManage = scopes.has("manage");
    return [
      div(
        { class: "list-heading" },
        div(
          h2(
            { class: "client-heading" },
            renderName(client.display_name) ?? renderClientId(clientId),
          ),
          client.display_name && p({ class: "hint" }, renderClientId(clientId)),
        ),
        renderActions(canManage && renderManagement(client)),
      ),
      renderSummary(client),
      renderFields(client),
      renderReferences(client.images),
      renderActions(
        scopes.has("verify") && renderViewLink("Verify", "verify", clientId),
        canManage && scopes.has("enroll") && renderViewLink("Add references", "enroll", clientId),
        renderViewLink("View attempts", "attempts", clientId),
        renderDownloadButton(
          "Export data",
          `${clientId}.zip`,
          () => api.exportClient(clientId),
          output,
        ),
      ),
    ];
  }

  const backLink = a({ class: "back-link", href: formatViewUrl("clients") }, "All clients");
  return [backLink, output.element, loader.element];
}

function renderSummary(client) {
  const failures = `${formatCount(client.failed_attempt_count, "failed claim")} in a row`;
  const lockEnd = client.locked_until && `Locked until ${formatTime(client.locked_until)}`;
  return renderStatistics([
    ["Status", formatName(client.status), lockEnd ? `${lockEnd}, after ${failures}` : failures],
    ["References", client.images.length, `First enrolled ${formatTime(client.created_at)}`],
    typeof client.threshold === "number" && [
      "Threshold",
      formatScore(client.threshold),
      THRESHOLD_SOURCES[client.threshold_source],
    ],
  ]);
}

function renderFields({ groups, expires_at: expiresAt, metadata }) {
  return renderCard(
    "Fields",
    renderProperties([
      ["Groups", groups.length ? renderGroups(groups) : "None"],
      ["Expires", expiresAt ? formatTime(expiresAt) : "Never"],
      ...Object.entries(metadata).map(([name, value]) => [name, formatJsonValue(value)]),
    ]),
  );
}
