// Modal dialogs. Each closes when its `signal` aborts.

import { html } from "../dom.js";
import { renderButton, renderForm } from "./controls.js";
import { renderActions } from "./notices.js";
import { TaskOutput } from "./output.js";

const { dialog, div, h2 } = html;

/** Resolves to the `value` of the chosen action, or to "" if the dialog is cancelled. */
export function confirmAction({ title, message, actions, signal }) {
  const element = dialog(
    { "aria-describedby": "dialog-message" },
    div({ id: "dialog-message" }, message),
    renderActions(
      // Cancel is first and takes the focus, so that a repeated Enter changes nothing.
      [{ text: "Cancel", value: "" }, ...actions].map(({ text, value = "confirm", style }) =>
        renderButton(text, { class: style, onclick: () => element.close(value) }),
      ),
    ),
  );
  return showDialog(element, title, signal);
}

/** Stays open, with the error, while `onSubmit()` fails. Resolves when it closes. */
export function showFormDialog({ title, fields, onSubmit, signal }) {
  const output = new TaskOutput();
  const saveFields = () => onSubmit().then(() => element.close());
  const element = dialog(
    renderForm(
      { class: "stack" },
      () => output.runTask("Saving…", saveFields),
      fields,
      output.element,
      renderActions(
        renderButton("Cancel", { onclick: () => element.close() }),
        renderButton("Save", { type: "submit", class: "primary" }),
      ),
    ),
  );
  return showDialog(element, title, signal);
}

function showDialog(element, title, signal) {
  signal.throwIfAborted();
  const { promise, resolve } = Promise.withResolvers();
  const cancel = () => element.close("");
  signal.addEventListener("abort", cancel);
  element.addEventListener("close", () => {
    signal.removeEventListener("abort", cancel);
    element.remove();
    resolve(element.returnValue);
  });
  element.setAttribute("aria-labelledby", "dialog-title");
  element.prepend(h2({ id: "dialog-title" }, title));
  document.body.append(element);
  element.showModal();
  return promise;
}
