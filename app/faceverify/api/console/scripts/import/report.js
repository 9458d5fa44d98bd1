// What an import would change, or has changed.

import { renderBadge, renderClientId } from "../components/controls.js";
import { renderStatistics, renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import { describeError } from "../error-messages.js";
import { formatCount, formatName, formatNumber } from "../format.js";

const { div, p } = html;

const MAX_ROW_COUNT = 500;
const OUTCOMES = {
  skipped: { title: "Skipped", tone: "failure" },
  disabled: { title: "Disabled", tone: "warning" },
  updated: { title: "Updated", tone: "" },
  created: { title: "New", tone: "success" },
  unchanged: { title: "Unchanged", tone: "" },
};
const COLUMNS = [
  { title: "Row", render: (row) => row.row_number },
  {
    title: "Client id",
    style: "wrapped",
    render: (row) => row.client_id && renderClientId(row.client_id),
  },
  {
    title: "Outcome",
    render: ({ outcome }) => renderBadge(OUTCOMES[outcome].title, OUTCOMES[outcome].tone),
  },
  {
    title: "Details",
    style: "wrapped wide",
    render: (row) => describeRow(row).map((text) => div(text)),
  },
];

/** `table`, `results` and `sync` are from the three import routes. `sync` may be null. */
export function renderReport(table, results, sync) {
  const rows = [
    ...(sync?.disabled_client_ids ?? []).map((id) => ({ client_id: id, outcome: "disabled" })),
    ...mergeSkippedRows(results, table.skipped),
  ];
  const rowsByOutcome = Object.groupBy(rows, ({ outcome }) => outcome);
  const statistics = Object.entries(OUTCOMES).map(
    ([outcome, { title }]) =>
      (outcome !== "disabled" || sync) && [
        title,
        formatNumber(rowsByOutcome[outcome]?.length ?? 0),
      ],
  );
  // Rows with a problem come first, so that the limit hides none of them.
  const listedRows = Object.keys(OUTCOMES)
    .flatMap((outcome) => rowsByOutcome[outcome] ?? [])
    .filter((row) => row.outcome !== "unchanged" || hasProblem(row))
    .toSorted((first, second) => hasProblem(second) - hasProblem(first));
  return [
    renderStatistics(statistics.toReversed()),
    table.metadata_headers.length > 0 &&
      p({ class: "hint" }, `Kept as other fields: ${table.metadata_headers.join(", ")}.`),
    listedRows.length > 0 && renderTable("Changes", COLUMNS, listedRows.slice(0, MAX_ROW_COUNT)),
    listedRows.length > MAX_ROW_COUNT &&
      p(
        { class: "hint" },
        `The first ${MAX_ROW_COUNT} of ${formatCount(listedRows.length, "row")}.`,
      ),
  ];
}

/** A client may have a skipped row, such as one with a missing image, and a result too. */
function mergeSkippedRows(results, skippedRows) {
  const rowsById = new Map(results.map((result) => [result.client_id, result]));
  for (const skipped of skippedRows) {
    const key = skipped.client_id ?? skipped.row_number;
    const row = rowsById.get(key) ?? { ...skipped, outcome: "skipped", skipped: [] };
    rowsById.set(key, { ...row, skipped: [...row.skipped, skipped] });
  }
  return [...rowsById.values()];
}

/** A reason may start with an error's code, and end with advice for the command. */
function formatReason(reason) {
  const [, code, message] = /^([a-z]+(?:_[a-z]+)+): (.*)/s.exec(reason) ?? [];
  if (!code) return reason;
  // Only the service's own words name the other client.
  if (code === "duplicate_face") return message.replace(/ Use --force .*/, "");
  return describeError({ code, message }).title;
}

function hasProblem(row) {
  return row.skipped?.length > 0;
}

function describeRow(row) {
  if (row.outcome === "disabled") return ["No longer in the spreadsheet"];
  return [
    row.changed_fields?.map(formatName).join(", "),
    row.added_count && `${formatCount(row.added_count, "image")} added`,
    row.removed_count && `${formatCount(row.removed_count, "image")} removed`,
    ...row.skipped.map(({ source, reason }) =>
      [source, formatReason(reason)].filter(Boolean).join(": "),
    ),
  ].filter(Boolean);
}
