// Buttons, fields and other small elements that every view uses.

import { validateClientId } from "../api.js";
import { html } from "../dom.js";
import { formatName, formatViewUrl } from "../format.js";
import { renderIcon } from "./icons.js";

const { a, bdi, button, div, h2, img, input, label, option, section, select, span } = html;

export function renderBrand() {
  return div({ class: "brand" }, img({ src: "icon.svg", alt: "" }), "faceverify");
}

export function renderButton(text, { icon, ...attributes } = {}) {
  return button({ type: "button", ...attributes }, icon && renderIcon(icon), text);
}

export function renderSubmitButton(text, icon) {
  return renderButton(text, { type: "submit", class: "primary large", icon });
}

export function renderViewLink(text, viewName, clientId, style = "") {
  return a({ class: `button ${style}`, href: formatViewUrl(viewName, clientId) }, text);
}

export function renderField(text, control) {
  return label({ class: "field" }, span(text), control);
}

/** Returns a filter that offers "Any" and each of `values`. */
export function renderFilterSelect(name, values) {
  const options = values.map((value) => option({ value }, formatName(value)));
  return select({ name }, option({ value: "" }, "Any"), options);
}

export function renderCard(title, ...children) {
  return section({ class: "card" }, h2(title), children);
}

export function renderBadge(text, tone = "") {
  return span({ class: `badge ${tone}` }, text);
}

/** Isolates the id, so that its direction marks cannot reorder the text around it. */
export function renderClientId(clientId) {
  return bdi({ class: "client-id" }, clientId);
}

export function renderClientLink(clientId) {
  return a({ href: formatViewUrl("clients", clientId) }, renderClientId(clientId));
}

export function renderIdInput(attributes) {
  return input({
    autocomplete: "off",
    autocapitalize: "off",
    autocorrect: "off",
    spellcheck: "false",
    ...attributes,
  });
}

/** Returns the id in `idInput`. Spaces around a typed id are dropped; a prefilled id is exact. */
export function getInputId(idInput) {
  return idInput.value === idInput.defaultValue ? idInput.value : idInput.value.trim();
}

export function requireInputId(idInput) {
  const clientId = getInputId(idInput);
  validateClientId(clientId);
  return clientId;
}

export function renderForm(attributes, onSubmit, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    onSubmit();
  }
  return html.form({ ...attributes, onsubmit }, children);
}
