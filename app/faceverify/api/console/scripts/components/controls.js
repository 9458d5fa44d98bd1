// Buttons, fields and other small elements that every view uses.

import { validateClientId } from "../api.js";
import { html } from "../dom.js";
import { formatName, formatViewUrl } from "../format.js";
import { renderIcon } from "./icons.js";

const { a, bdi, button, div, h2, img, input, label, option, section, select, small, span } = html;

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

export function renderField(text, control, hint) {
  return label({ class: "field" }, span(text), control, hint && small(hint));
}

export function renderCheckbox(text, checkbox, hint) {
  return label({ class: "checkbox" }, checkbox, span(text), small(hint));
}

/**
 * Returns the filter for the URL parameter `name`. It offers "Any", and `values`, which may be a
 * promise. The URL's own value is there at once, and also if that promise fails.
 */
export function renderFilterSelect({ parameters }, name, values, formatValue = formatName) {
  const urlValues = parameters.get(name) ? [parameters.get(name)] : [];
  const element = select({ name });
  function showOptions(loadedValues) {
    const { value: selectedValue } = element;
    const options = [...new Set([...loadedValues, ...urlValues])].map((value) =>
      option({ value, selected: value === selectedValue }, formatValue(value)),
    );
    element.replaceChildren(option({ value: "" }, "Any"), ...options);
  }
  showOptions([]);
  Promise.resolve(values).then(showOptions, () => {});
  return element;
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

export function renderName(displayName) {
  return displayName ? bdi({ class: "display-name" }, displayName) : null;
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
