// The dialog that edits a client's fields.

import { renderButton, renderClientId, renderField } from "../components/controls.js";
import { showFormDialog } from "../components/dialog.js";
import { createExpiryField, createGroupsField } from "../components/site-fields.js";
import { html } from "../dom.js";
import { ProblemError } from "../errors.js";
import { formatJsonValue } from "../format.js";

const { div, fieldset, input, legend } = html;

/** Resolves when the dialog closes. */
export function editClient(context, client) {
  const nameInput = input({ value: client.display_name, maxlength: 200, autocomplete: "off" });
  const groupsField = createGroupsField(context, client.groups, "None");
  const expiryField = createExpiryField(client.expires_at);
  const metadataField = createMetadataField(client.metadata);

  async function saveChanges() {
    const fields = {
      display_name: nameInput.value.trim() || null,
      groups: groupsField.getValue(),
      expires_at: expiryField.getValue(),
      metadata: metadataField.getValue(),
    };
    // Sending only these keeps what someone else changed while the dialog was open.
    const changes = Object.entries(fields).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(client[name]),
    );
    if (changes.length)
      await context.api.updateClient(client.client_id, Object.fromEntries(changes));
  }

  return showFormDialog({
    title: ["Edit ", renderClientId(client.client_id)],
    fields: [
      renderField("Name", nameInput),
      groupsField.element,
      expiryField.element,
      metadataField.element,
    ],
    onSubmit: saveChanges,
    signal: context.signal,
  });
}

function createMetadataField(metadata) {
  const rows = new Set();
  const addButton = renderButton("Add a field", { onclick: () => addRow("", "").focus() });
  const element = fieldset({ class: "metadata" }, legend("Other fields"), addButton);

  function addRow(name, value) {
    const nameInput = input({ "aria-label": "Field name", value: name, required: true });
    const valueInput = input({ "aria-label": "Field value", value: formatJsonValue(value) });
    // An unedited value keeps its JSON type and its line breaks.
    const shownValue = valueInput.value;
    const getEntry = () => [
      nameInput.value,
      valueInput.value === shownValue ? value : valueInput.value,
    ];
    function removeRow() {
      rows.delete(getEntry);
      row.remove();
      addButton.focus();
    }
    const attributes = { icon: "cross", "aria-label": `Remove field ${name}`, onclick: removeRow };
    const row = div(nameInput, valueInput, renderButton(null, attributes));
    rows.add(getEntry);
    addButton.before(row);
    return nameInput;
  }

  function getValue() {
    const value = Object.fromEntries([...rows].map((getEntry) => getEntry()));
    if (Object.keys(value).length === rows.size) return value;
    throw new ProblemError("invalid_request", "Two fields have the same name. Rename one of them.");
  }

  for (const entry of Object.entries(metadata)) addRow(...entry);
  return { element, getValue };
}
