import {
  getInputId,
  renderBadge,
  renderClientLink,
  renderField,
  renderFilterSelect,
  renderIdInput,
} from "../components/controls.js";
import { renderEmptyState } from "../components/notices.js";
import { createPagedList } from "../components/paged-list.js";
import { renderPlot } from "../components/plot.js";
import { renderTable } from "../components/tables.js";
import { createTimeRange } from "../components/time-range.js";
import { formatName, formatScore, formatTime } from "../format.js";

const ACTIONS = ["verify", "identify", "enroll", "delete", "delete_image", "unlock"];
const OUTCOME_TONES = {
  verified: "success",
  rejected: "failure",
  matched: "success",
  unmatched: "failure",
  client_locked: "warning",
  client_not_found: "warning",
  no_face: "warning",
  multiple_faces: "warning",
  face_too_small: "warning",
  duplicate_face: "warning",
  forced: "warning",
  enrolled: "",
  replaced: "",
  deleted: "",
  unlocked: "",
};
const COLUMNS = [
  { title: "Time", style: "time", render: (attempt) => formatTime(attempt.created_at) },
  { title: "Client id", style: "id", render: ({ client_id: id }) => id && renderClientLink(id) },
  {
    title: "Outcome",
    render: ({ outcome }) => renderBadge(formatName(outcome), OUTCOME_TONES[outcome]),
  },
  { title: "Action", render: (attempt) => formatName(attempt.action) },
  { title: "Key", render: (attempt) => attempt.key_name },
];
const SCORE_COLUMNS = ["similarity", "threshold"].map((name) => ({
  title: formatName(name),
  style: "number",
  render: (attempt) => formatScore(attempt[name]),
}));

export function renderAttempts(context) {
  const { api, scopes } = context;
  const idInput = renderIdInput({ name: "id", placeholder: "Any" });
  const keyInput = renderIdInput({ name: "key", placeholder: "Any" });
  const actionSelect = renderFilterSelect("action", ACTIONS);
  const outcomeSelect = renderFilterSelect("outcome", Object.keys(OUTCOME_TONES));
  const timeRange = createTimeRange();
  const columns = scopes.has("scores") ? [...COLUMNS, ...SCORE_COLUMNS] : COLUMNS;

  function getFilters() {
    return {
      client_id: getInputId(idInput),
      key_name: keyInput.value.trim(),
      action: actionSelect.value,
      outcome: outcomeSelect.value,
      ...timeRange.getRange(),
    };
  }

  return createPagedList(context, {
    noun: "attempt",
    pageSize: 100,
    fields: [
      renderField("Client id", idInput),
      renderField("Outcome", outcomeSelect),
      renderField("Action", actionSelect),
      renderField("Key", keyInput),
      timeRange.fields,
    ],
    async loadPage(paging, signal) {
      const filters = getFilters();
      const page = await api.listAttempts({ ...filters, ...paging }, signal);
      const isFiltered = Object.values(filters).some(Boolean);
      return { rows: page.attempts, nextCursor: page.next_cursor, isFiltered };
    },
    renderPage({ rows, isFiltered }) {
      if (!rows.length) return renderEmptyLog(isFiltered);
      const scored = rows.filter(({ similarity }) => typeof similarity === "number");
      return [scored.length > 0 && renderPlot(scored), renderTable("Attempts", columns, rows)];
    },
  }).elements;
}

function renderEmptyLog(isFiltered) {
  return isFiltered
    ? renderEmptyState("identify", "No attempt found", "No attempt matches these filters.")
    : renderEmptyState("attempts", "No attempts yet", "Enrollments and claims will appear here.");
}
