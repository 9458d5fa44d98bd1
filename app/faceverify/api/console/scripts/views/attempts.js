import {
  renderBadge,
  renderClientLink,
  renderField,
  renderFilterSelect,
  renderIdInput,
  renderName,
} from "../components/controls.js";
import { renderDownloadButton } from "../components/download.js";
import { renderEmptyState } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { renderPagedList } from "../components/paged-list.js";
import { renderPlot } from "../components/plot.js";
import { renderGroupFilter } from "../components/site-fields.js";
import { renderTable } from "../components/tables.js";
import { createTimeRange } from "../components/time-range.js";
import { html } from "../dom.js";
import { formatName, formatScore, formatTime } from "../format.js";

const CLAIM_ACTIONS = ["verify", "identify"];
const OUTCOME_TONES = {
  verified: "success",
  matched: "success",
  rejected: "failure",
  unmatched: "failure",
  liveness_failed: "failure",
  duplicate_face: "warning",
  forced: "warning",
};
const COLUMNS = [
  { title: "Time", style: "time", render: (attempt) => formatTime(attempt.created_at) },
  { title: "Outcome", render: renderOutcome },
  { title: "Client", style: "id", render: renderClient },
  { title: "Action", style: "wrapped", render: renderAction },
  { title: "Key", style: "wrapped", render: (attempt) => attempt.key_name },
];
const SCORE_COLUMNS = ["similarity", "threshold"].map((name) => ({
  title: formatName(name),
  style: "number",
  render: (attempt) => formatScore(attempt[name]),
}));

export function renderAttempts(context) {
  const { api, scopes, signal } = context;
  // A link selects one exact id. Any edit turns the field into a search.
  const clientInput = renderIdInput({
    name: context.clientId ? "id" : "search",
    placeholder: "Any",
    oninput: () => (clientInput.name = "search"),
  });
  const groupSelect = renderGroupFilter(context);
  const keyInput = renderIdInput({ name: "key", placeholder: "Any" });
  const actionSelect = renderFilterSelect(context, "action", api.listValues("Action", signal));
  const outcomeSelect = renderFilterSelect(context, "outcome", api.listValues("Outcome", signal));
  const timeRange = createTimeRange();
  const output = new TaskOutput();
  const exportAttempts = async () => api.exportAttempts(getFilters());
  const columns = scopes.has("scores") ? [...COLUMNS, ...SCORE_COLUMNS] : COLUMNS;

  function getFilters() {
    return {
      client_id: clientInput.name === "id" && clientInput.value,
      search: clientInput.name === "search" && clientInput.value.trim(),
      group: groupSelect.value,
      key_name: keyInput.value.trim(),
      action: actionSelect.value,
      outcome: outcomeSelect.value,
      ...timeRange.getRange(),
    };
  }

  return renderPagedList(context, {
    noun: "attempt",
    pageSize: 100,
    fields: [
      renderField("Client id or name", clientInput),
      renderField("Group", groupSelect),
      renderField("Outcome", outcomeSelect),
      renderField("Action", actionSelect),
      renderField("Key", keyInput),
      timeRange.fields,
    ],
    actions: renderDownloadButton("Download CSV", "attempts.csv", exportAttempts, output),
    output,
    async loadPage(paging, pageSignal) {
      const filters = getFilters();
      const page = await api.listAttempts({ ...filters, ...paging }, pageSignal);
      const isFiltered = Object.values(filters).some(Boolean);
      return { ...page, rows: page.attempts, isFiltered };
    },
    renderPage({ rows, isFiltered }) {
      if (!rows.length) return renderEmptyLog(isFiltered);
      const scored = rows.filter(({ similarity }) => typeof similarity === "number");
      return [scored.length > 0 && renderPlot(scored), renderTable("Attempts", columns, rows)];
    },
  });
}

function renderOutcome({ action, outcome }) {
  // Any other outcome of a claim is a refusal.
  const defaultTone = CLAIM_ACTIONS.includes(action) ? "warning" : "";
  return renderBadge(formatName(outcome), OUTCOME_TONES[outcome] ?? defaultTone);
}

function renderClient({ client_id: clientId, display_name: displayName }) {
  return clientId && [renderClientLink(clientId), html.div(renderName(displayName))];
}

function renderAction({ action, detail }) {
  const text = action === "update" ? detail?.split(",").map(formatName).join(", ") : detail;
  // The detail of a viewed image is its id, which tells a reader nothing.
  return [formatName(action), action !== "view_image" && text && html.small(text)];
}

function renderEmptyLog(isFiltered) {
  return isFiltered
    ? renderEmptyState("identify", "No attempt found", "No attempt matches these filters.")
    : renderEmptyState("attempts", "No attempts yet", "Enrollments and claims will appear here.");
}
