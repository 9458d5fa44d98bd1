// A live region that shows the progress, and then the result or the error, of one task at a time.

import { html, setChildren } from "../dom.js";
import { isAbortError } from "../errors.js";
import { showAlert } from "./alerts.js";
import { renderError, renderLoading } from "./notices.js";

export class TaskOutput {
  element = html.div({ class: "output", role: "status", tabindex: -1 });
  isBusy = false;
  #isStale = false;
  #placeholder;

  constructor(placeholder = null) {
    this.#placeholder = placeholder;
    this.clear();
  }

  /** Removes the last result, which no longer describes the inputs. */
  clear = () => {
    if (!this.isBusy) setChildren(this.element, this.#placeholder);
  };

  /** Like `clear`, and also discards the result of a task in progress. */
  invalidate = () => {
    this.#isStale = true;
    this.clear();
  };

  /** Shows what `task` returns, or what `renderFailure(error)` returns if it throws. */
  async runTask(progressText, task, renderFailure = renderError) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.#isStale = false;
    const origin = { url: location.hash, title: document.querySelector("h1")?.textContent };
    // A button in the previous result may have the focus, and is about to be removed.
    if (this.element.contains(document.activeElement)) this.element.focus();
    setChildren(this.element, renderLoading(progressText));
    let result;
    try {
      result = await task();
    } catch (error) {
      if (!isAbortError(error)) {
        result = renderFailure(error);
        if (!this.element.isConnected) showAlert(error, origin);
        this.#clearAfter(error.retryAfterSeconds, result);
      }
    }
    this.isBusy = false;
    if (this.#isStale) result = null;
    setChildren(this.element, result ?? this.#placeholder);
    if (result) this.element.scrollIntoView({ block: "nearest" });
  }

  /** Removes the notice of a lock or a rate limit when that ends. */
  #clearAfter(delaySeconds, notice) {
    if (delaySeconds > 1) setTimeout(() => notice.parentNode && this.clear(), 1_000 * delaySeconds);
  }
}
