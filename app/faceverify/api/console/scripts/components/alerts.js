// Failures of tasks whose view the user has left.

import { html } from "../dom.js";
import { renderButton } from "./controls.js";
import { renderActions, renderError } from "./notices.js";

export function renderAlertRegion() {
  return html.div({ class: "alerts", role: "log", "aria-label": "Failures in other views" });
}

/** Shows `error` until it is dismissed. `url` and `title` are those of the view that it is from. */
export function showAlert(error, { url, title }) {
  const onclick = () => notice.remove();
  const notice = renderError(
    error,
    html.p(`The last action in ${title} failed.`),
    renderActions(
      html.a({ class: "button", href: url || "#", onclick }, `Back to ${title}`),
      renderButton("Dismiss", { onclick }),
    ),
  );
  // There is no region after a sign-out.
  document.querySelector(".alerts")?.append(notice);
}
