// Results, errors, and the empty and loading states.

import { html } from "../dom.js";
import { describeError } from "../error-messages.js";
import { formatDuration } from "../format.js";
import { renderIcon } from "./icons.js";

const { div, p, span } = html;

const ICONS = { success: "check", failure: "cross", warning: "alert" };

/** `tone` is success, failure or warning. */
export function renderNotice(tone, title, message, ...details) {
  return div(
    { class: `notice ${tone}` },
    span({ class: "notice-icon" }, renderIcon(ICONS[tone])),
    div(p({ class: "notice-title" }, title), p(message)),
    details,
  );
}

/** Shows `error` to an operator, and `nextSteps` below it. */
export function renderError(error, ...nextSteps) {
  const { title, message } = describeError(error);
  return renderNotice("warning", title, [message, formatRetryAdvice(error)], nextSteps);
}

/** Shows `error` to the person at a kiosk. */
export function renderPublicError(error) {
  const { title, message } = describeError(error, true);
  return renderNotice("warning", title, [message, formatRetryAdvice(error)]);
}

function formatRetryAdvice({ retryAfterSeconds: seconds }) {
  return seconds > 1 && ` Try again in ${formatDuration(seconds)}.`;
}

export function renderActions(...actions) {
  return actions.some(Boolean) && div({ class: "actions" }, actions);
}

export function renderEmptyState(icon, title, message, action) {
  return div(
    { class: "empty" },
    renderIcon(icon),
    p({ class: "empty-title" }, title),
    p(message),
    action,
  );
}

export function renderLoading(text = "Loading…") {
  return p({ class: "loading" }, span({ class: "spinner" }), text);
}
