// A region whose content comes from the API. Only the latest request is shown, and changes that
// others make appear without a reload.

import { html, setChildren } from "../dom.js";
import { renderButton } from "./controls.js";
import { renderActions, renderError, renderLoading } from "./notices.js";

const REFRESH_INTERVAL_MS = 10_000;

/** Returns `{element, reload}`. It shows `renderContent(await loadData(signal))`. */
export function createLoader(viewSignal, loadData, renderContent) {
  const element = html.div({ class: "stack loader", tabindex: -1 }, renderLoading());
  let controller, shownJson;

  async function load(isRefresh) {
    controller?.abort();
    controller = new AbortController();
    const signal = AbortSignal.any([viewSignal, controller.signal]);
    if (!isRefresh) element.ariaBusy = "true";
    let data, error;
    try {
      data = await loadData(signal);
    } catch (loadError) {
      error = loadError;
    }
    if (signal.aborted) return;
    controller = element.ariaBusy = null;
    // Unchanged content stays, and with it the selection and the scroll position.
    const json = JSON.stringify([data, error?.message]);
    if (isRefresh && json === shownJson) return;
    shownJson = json;
    replaceContent(element, error ? renderFailure(error) : renderContent(data));
  }

  function renderFailure(error) {
    const isFinal = ["client_not_found", "invalid_filter"].includes(error.code);
    const actions = renderActions(!isFinal && renderButton("Try again", { onclick: reload }));
    return html.div({ role: "alert" }, renderError(error, actions));
  }

  const reload = () => load(false);
  const refresh = () => !controller && !document.hidden && load(true);
  const timer = setInterval(refresh, REFRESH_INTERVAL_MS);
  viewSignal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", refresh, { signal: viewSignal });
  reload();
  return { element, reload };
}

/** Moves the focus, if `element` contains it, to the equal control in `content`. */
function replaceContent(element, content) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  setChildren(element, content);
  if (!focused) return;
  const controls = [...element.querySelectorAll("a, button, summary")];
  const target = controls.find((control) => control.isEqualNode(focused)) ?? element;
  target.focus({ preventScroll: true });
}
