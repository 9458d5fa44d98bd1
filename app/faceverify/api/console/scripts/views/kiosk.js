// The page for a key that may only verify or identify. It stands in a public place, so it takes
// camera frames only, and has no control that leaves it.

import { renderBrand } from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { renderNotice } from "../components/notices.js";
import { html } from "../dom.js";
import { renderTerminal } from "../kiosk/terminal.js";

const { div, h1, header, main } = html;

const REQUEST_TIMEOUT_MS = 6_000;

export function renderKiosk(context) {
  const { api, signal } = context;
  document.title = "Kiosk · faceverify";
  api.timeoutMs = REQUEST_TIMEOUT_MS;
  // Browsers have no service workers on plain HTTP.
  navigator.serviceWorker?.register("outage-worker.js");

  /** Signing out takes the address bar, which a browser that is locked to the page lacks. */
  async function confirmSignOut() {
    if (location.hash !== "#sign-out") return;
    history.replaceState(null, "", location.pathname);
    const message = "The kiosk will stay unavailable until its API key is entered again.";
    const actions = [{ text: "Sign out", style: "danger" }];
    if (await confirmAction({ title: "Sign out?", message, actions, signal })) context.signOut();
  }

  addEventListener("hashchange", confirmSignOut, { signal });
  const content = context.isAligned ? renderAlignedNotice() : renderTerminal(context);
  return div({ class: "kiosk" }, header(renderBrand()), content);
}

function renderAlignedNotice() {
  const message = "It was trained with --aligned, so it takes face crops and not camera frames.";
  return main(h1("Kiosk"), renderNotice("warning", "This model cannot use the camera", message));
}
