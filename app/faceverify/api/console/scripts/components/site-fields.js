// The fields for groups and for an expiry date, which clients and keys share.

import { html } from "../dom.js";
import { renderBadge, renderField, renderFilterSelect, renderIdInput } from "./controls.js";

const { input, span } = html;

/** Resolves to the groups in use. They are only suggestions, so a failure gives none. */
async function loadGroupNames({ api, signal }) {
  const { groups } = await api.listGroups(signal).catch(() => ({ groups: [] }));
  return groups.map(({ name }) => name);
}

export function renderGroupFilter(context) {
  return renderFilterSelect(context, "group", loadGroupNames(context), String);
}

/** Returns `{element, getValue}`. */
export function createGroupsField(context, groups, placeholder) {
  const groupsInput = renderIdInput({ value: groups.join(", "), placeholder });
  const hint = span("Separate them with commas.");
  loadGroupNames(context).then(
    (names) => names.length && hint.append(` In use: ${names.join(", ")}.`),
  );
  return {
    element: renderField("Groups", groupsInput, hint),
    getValue: () => groupsInput.value.split(",").flatMap((name) => name.trim() || []),
  };
}

/** Returns `{element, getValue}`. An unchanged date keeps the exact time `expiresAt`. */
export function createExpiryField(expiresAt) {
  const value = expiresAt ? formatLocalDate(new Date(expiresAt)) : "";
  const dateInput = input({ type: "date", value, max: "9999-01-01" });
  function getValue() {
    if (dateInput.value === value) return expiresAt;
    return dateInput.value ? new Date(`${dateInput.value}T23:59:59`).toJSON() : null;
  }
  return { element: renderField("Last valid day", dateInput, "Empty for no expiry."), getValue };
}

function formatLocalDate(time) {
  return new Date(time - 60_000 * time.getTimezoneOffset()).toJSON().slice(0, 10);
}

export function renderGroups(groups) {
  return groups.map((name) => [renderBadge(html.bdi(name)), " "]);
}
