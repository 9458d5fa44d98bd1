import {
  renderBadge,
  renderButton,
  renderCheckbox,
  renderField,
  renderForm,
  renderIdInput,
  renderSubmitButton,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { createLoader } from "../components/loader.js";
import { renderActions, renderEmptyState, renderNotice } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { createExpiryField, createGroupsField, renderGroups } from "../components/site-fields.js";
import { renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import { ProblemError } from "../errors.js";
import { formatName, formatTime } from "../format.js";

const { code, div, fieldset, h2, input, legend, option, p, select } = html;

const SCOPE_HINTS = {
  verify: "A door at which people enter an id",
  identify: "A hands-free door, with no id",
  enroll: "Enroll new clients",
  read: "Read and export clients and attempts",
  manage: "Also change and erase clients",
  images: "See the stored face crops",
  scores: "See similarities. Never for a door",
};
const LIVENESS_LABELS = {
  required: "Required: always asks for head turns",
  optional: "Optional: also accepts single images",
  off: "Off: a print passes",
};
const STATUS_TONES = { active: "success", expired: "warning", revoked: "" };

export function renderKeys(context) {
  const { api, signal } = context;
  const output = new TaskOutput();
  const loader = createLoader(signal, api.listKeys, renderKeyList);

  async function revokeKey({ name }) {
    const message = "Every device that uses it stops working at once. This cannot be undone.";
    const actions = [{ text: "Revoke key", style: "danger" }];
    if (!(await confirmAction({ title: `Revoke ${name}?`, message, actions, signal }))) return;
    output.runTask("Revoking…", async () => {
      await api.revokeKey(name).finally(loader.reload);
      return renderNotice("success", "Revoked", `${name} no longer works.`);
    });
  }

  function renderRevokeButton(key) {
    const attributes = { class: "quiet", "aria-label": `Revoke ${key.name}` };
    return renderButton("Revoke", { ...attributes, onclick: () => revokeKey(key) });
  }

  function renderKeyList({ keys }) {
    if (!keys.length) {
      return renderEmptyState("keys", "No keys yet", "Give each door and program its own key.");
    }
    const columns = [
      { title: "Name", style: "id", render: (key) => html.strong(key.name) },
      {
        title: "Status",
        render: (key) => renderBadge(formatName(key.status), STATUS_TONES[key.status]),
      },
      { title: "Scopes", style: "wrapped", render: (key) => key.scopes.join(", ") },
      {
        title: "Groups",
        style: "wrapped",
        render: ({ groups }) => (groups.length ? renderGroups(groups) : "All"),
      },
      { title: "Liveness", render: (key) => formatName(key.liveness) },
      {
        title: "Expires",
        style: "time",
        render: (key) => key.expires_at && formatTime(key.expires_at),
      },
      {
        title: "Action",
        style: "number",
        render: (key) => !key.revoked_at && renderRevokeButton(key),
      },
    ];
    return renderTable("Keys", columns, keys);
  }

  return [output.element, loader.element, renderKeyForm(context, loader.reload)];
}

function renderKeyForm(context, onCreated) {
  const output = new TaskOutput();
  const nameInput = renderIdInput({ required: true, placeholder: "front-door" });
  const groupsField = createGroupsField(context, [], "All clients");
  const expiryField = createExpiryField(null);
  const livenessSelect = select(
    Object.entries(LIVENESS_LABELS).map(([value, text]) => option({ value }, text)),
  );
  const scopeInputs = Object.keys(SCOPE_HINTS).map((value) =>
    input({ type: "checkbox", value, checked: value === "verify" }),
  );

  async function createKey() {
    const scopes = scopeInputs.filter(({ checked }) => checked).map(({ value }) => value);
    if (!scopes.length) throw new ProblemError("invalid_request", "Select at least one scope.");
    const key = await context.api.createKey({
      name: nameInput.value.trim(),
      scopes,
      groups: groupsField.getValue(),
      liveness: livenessSelect.value,
      expires_at: expiryField.getValue(),
    });
    form.reset();
    onCreated();
    return renderNewKey(key);
  }

  const form = renderForm(
    { class: "card", "aria-label": "New key" },
    () => output.runTask("Creating…", createKey),
    h2("New key"),
    div(
      { class: "columns equal" },
      div(
        { class: "stack" },
        renderField("Name", nameInput),
        groupsField.element,
        renderField("Liveness", livenessSelect),
        expiryField.element,
      ),
      fieldset(
        legend("Scopes"),
        scopeInputs.map((box) => renderCheckbox(box.value, box, SCOPE_HINTS[box.value])),
      ),
    ),
    renderActions(renderSubmitButton("Create key")),
    output.element,
  );
  return form;
}

function renderNewKey({ name, key }) {
  async function copyKey() {
    await navigator.clipboard.writeText(key);
    copyButton.textContent = "Copied";
  }
  const copyButton = renderButton("Copy", { onclick: copyKey });
  return renderNotice(
    "success",
    "Key created",
    `Copy the key of ${name} now. It is never shown again.`,
    code({ class: "command" }, key),
    // Browsers have no clipboard API on plain HTTP.
    renderActions(isSecureContext && copyButton),
    p("At a door, sign in with it to open the kiosk. Add #sign-out to the address to leave."),
  );
}
