// Tables and lists of properties.

import { html } from "../dom.js";

const { dd, div, dl, dt, table, tbody, td, th, thead, tr } = html;

/** Each of `columns` is `{title, render(row), style}`. */
export function renderTable(name, columns, rows) {
  return div(
    // The region scrolls sideways on a narrow screen, so it must be focusable.
    { class: "table-region", role: "group", "aria-label": name, tabindex: 0 },
    table(
      { "aria-label": name },
      thead(tr(columns.map(({ title, style }) => th({ scope: "col", class: style }, title)))),
      tbody(
        rows.map((row) =>
          tr(
            columns.map(({ title, render, style }) =>
              // On a phone, each cell shows its own title in place of the header.
              td({ class: style, "data-title": title }, render(row)),
            ),
          ),
        ),
      ),
    ),
  );
}

/** Each of `entries` is `[name, value]`. */
export function renderProperties(entries) {
  return dl(
    { class: "properties" },
    entries.map(([name, value]) => div(dt(name), dd(value))),
  );
}

/** Each of `entries` is `[name, value, note]`, or false. */
export function renderStatistics(entries) {
  return dl(
    { class: "statistics" },
    entries
      .filter(Boolean)
      .map(([name, value, note]) => div(dt(name), dd(value), note && dd(note))),
  );
}
