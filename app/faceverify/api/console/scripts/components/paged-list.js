// A filtered list with cursor pagination. The URL holds the filters and the page, and one page is
// in memory at a time, whatever the length of the list.

import { html } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { renderButton, renderForm } from "./controls.js";
import { createLoader } from "./loader.js";

const { div, span } = html;

const FILTER_DELAY_MS = 200;

/**
 * Returns the view's elements. Each named control in `fields` is a parameter of the view's URL.
 * `loadPage({cursor, limit}, signal)` resolves to the API's page with its `rows`, which
 * `renderPage(page)` shows. `output` belongs to the `actions`.
 */
export function renderPagedList(context, options) {
  const { noun, pageSize, fields, actions, output, loadPage, renderPage } = options;
  const form = renderForm({ class: `filters ${noun}-filters`, role: "search" }, () => {}, fields);
  const controls = [...form.elements].filter(({ name }) => name);
  const pagers = ["top", "bottom"].map(createPager);
  // The cursors of the pages from the second to the current one.
  let cursors = context.parameters.getAll("cursor");
  let nextCursor, filterTimer, lastEditedControl;

  for (const control of controls) {
    const value = context.parameters.get(control.name) ?? "";
    control.value = control.defaultValue = value;
    // A partly typed date changes no value, and so fires no input event.
    for (const type of ["input", "keyup"]) control.addEventListener(type, applyFilters);
  }
  let filterState = getFilterState();
  context.signal.addEventListener("abort", () => clearTimeout(filterTimer));

  const loader = createLoader(
    context.signal,
    async (signal) => {
      let page;
      try {
        page = await loadPage({ cursor: cursors.at(-1), limit: pageSize }, signal);
        if (!page.rows.length && cursors.length) {
          // Every row of this page was deleted.
          cursors = [];
          updateUrl("replaceState");
          page = await loadPage({ limit: pageSize }, signal);
        }
        return page;
      } finally {
        if (!signal.aborted) showRange(page);
      }
    },
    renderPage,
  );

  function getFilterState() {
    return JSON.stringify(controls.map(({ value, validity }) => [value, validity.badInput]));
  }

  function applyFilters({ target }) {
    if (filterState === getFilterState()) return;
    filterState = getFilterState();
    cursors = [];
    // One history entry for each field, not for each keystroke.
    updateUrl(target === lastEditedControl ? "replaceState" : "pushState");
    lastEditedControl = target;
    showLoading();
    clearTimeout(filterTimer);
    filterTimer = setTimeout(loader.reload, FILTER_DELAY_MS);
  }

  function updateUrl(method) {
    const filters = controls.map(({ name, value }) => [name, value]).filter(([, value]) => value);
    const query = new URLSearchParams([...filters, ...cursors.map((cursor) => ["cursor", cursor])]);
    history[method](null, "", `#${context.viewName}${query.size ? `?${query}` : ""}`);
  }

  function createPager(position) {
    function showPage(button, selectedCursors) {
      if (button.ariaDisabled === "true") return;
      cursors = selectedCursors;
      lastEditedControl = null;
      updateUrl("pushState");
      showLoading();
      loader.reload();
      if (position === "bottom") {
        loader.element.focus({ preventScroll: true });
        pagers[0].element.scrollIntoView({ block: "nearest" });
      }
    }
    const summary = span({ role: position === "top" && "status" });
    const previous = renderButton("Previous", {
      onclick: () => showPage(previous, cursors.slice(0, -1)),
    });
    const next = renderButton("Next", { onclick: () => showPage(next, [...cursors, nextCursor]) });
    const element = div({ class: "pager", hidden: true }, summary, previous, next);
    return { element, summary, previous, next };
  }

  function showLoading() {
    loader.element.ariaBusy = "true";
    pagers[0].element.hidden = false;
    for (const { summary, previous, next } of pagers) {
      summary.replaceChildren(span({ class: "spinner" }), "Loading…");
      previous.ariaDisabled = next.ariaDisabled = "true";
    }
  }

  function showRange(page) {
    nextCursor = page?.next_cursor;
    const text = page?.rows.length ? formatRange(page, cursors.length * pageSize, noun) : "";
    for (const { element, summary, previous, next } of pagers) {
      // Screen readers announce every assignment, even of the same text.
      if (summary.textContent !== text) summary.textContent = text;
      previous.ariaDisabled = String(!cursors.length);
      next.ariaDisabled = String(!nextCursor);
      element.hidden = !text;
    }
    pagers[1].element.hidden ||= !cursors.length && !nextCursor;
  }

  const heading = div({ class: "list-heading" }, actions, pagers[0].element);
  return [form, heading, output.element, loader.element, pagers[1].element];
}

function formatRange({ rows, match_count: matchCount, next_cursor: nextCursor }, offset, noun) {
  // Rows that were added or deleted on earlier pages shift the offset, but not the list's end.
  const end = nextCursor ? offset + rows.length : matchCount;
  const range = `${formatNumber(end - rows.length + 1)}–${formatNumber(end)}`;
  return `${range} of ${formatCount(matchCount, noun)}`;
}
