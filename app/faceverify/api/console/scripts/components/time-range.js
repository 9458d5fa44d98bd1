// The fields Since and Until: each a date in the browser's time zone, with an optional time.

import { html } from "../dom.js";
import { ProblemError } from "../errors.js";

const { div, input, span } = html;

const MINUTE_MS = 60_000;

/** Returns `{fields, getRange}`. `getRange()` returns `{since, until}` in UTC, or throws. */
export function createTimeRange() {
  const [since, until] = [createBound("Since"), createBound("Until")];

  function getRange() {
    const [start, end] = [since.getInterval()?.start, until.getInterval()?.end];
    if (start > end) throw createFilterError("Since is later than Until. Change one of them.");
    return { since: start?.toJSON(), until: end?.toJSON() };
  }

  return { fields: [since.field, until.field], getRange };
}

function createBound(title) {
  const name = title.toLowerCase();
  const dateInput = input({ type: "date", name, max: "9999-01-01", "aria-label": `${title} date` });
  const timeInput = input({ type: "time", name: `${name}_time`, "aria-label": `${title} time` });

  /** Returns the first and the last millisecond of the chosen day or minute, if there is one. */
  function getInterval() {
    if (dateInput.validity.badInput || (timeInput.value && !dateInput.value)) {
      throw createFilterError(`${title} needs a complete date.`);
    }
    if (timeInput.validity.badInput) {
      throw createFilterError(`The time of ${title} is incomplete. Complete it, or clear it.`);
    }
    if (!dateInput.value) return null;
    if (dateInput.value < "1970") throw createFilterError(`${title} is before the year 1970.`);
    const start = new Date(`${dateInput.value}T${timeInput.value || "00:00"}`);
    const lastMinute = new Date(`${dateInput.value}T${timeInput.value || "23:59"}`);
    return { start, end: new Date(getLastOccurrence(lastMinute) + MINUTE_MS - 1) };
  }

  const field = div({ class: "field time-bound" }, span(title), dateInput, timeInput);
  return { field, getInterval };
}

/** Where daylight saving ends, a local time occurs twice, and Date selects the first. */
function getLastOccurrence(time) {
  const offset = time.getTimezoneOffset();
  const shift = new Date(time.getTime() + 180 * MINUTE_MS).getTimezoneOffset() - offset;
  const shifted = new Date(time.getTime() + shift * MINUTE_MS);
  return (shift > 0 && shifted.getTimezoneOffset() !== offset ? shifted : time).getTime();
}

function createFilterError(detail) {
  return new ProblemError("invalid_filter", detail);
}
