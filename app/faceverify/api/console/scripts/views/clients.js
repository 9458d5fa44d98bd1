import {
  renderClientLink,
  renderField,
  renderIdInput,
  renderViewLink,
} from "../components/controls.js";
import { renderEmptyState } from "../components/notices.js";
import { createPagedList } from "../components/paged-list.js";
import { renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import { formatTime } from "../format.js";
import { renderClient, renderClientStatus } from "./client.js";

const COLUMNS = [
  { title: "Client id", style: "id", render: (client) => renderClientLink(client.client_id) },
  { title: "Status", render: renderClientStatus },
  { title: "References", style: "number", render: (client) => client.reference_count },
  { title: "Enrolled", style: "time secondary", render: (client) => formatTime(client.created_at) },
];

export function renderClients(context) {
  if (context.clientId) return renderClient(context);
  const searchInput = renderIdInput({ type: "search", name: "search" });
  return createPagedList(context, {
    noun: "client",
    pageSize: 50,
    fields: renderField("Search by id", searchInput),
    async loadPage(paging, signal) {
      const search = searchInput.value.trim();
      const page = await context.api.listClients({ search, ...paging }, signal);
      const { clients: rows, client_count: clientCount, next_cursor: nextCursor } = page;
      return { rows, clientCount, nextCursor, matchCount: search ? null : clientCount };
    },
    renderPage: ({ rows, clientCount }) =>
      rows.length
        ? renderTable("Clients", COLUMNS, rows)
        : renderEmptyList(clientCount, context.scopes),
  }).elements;
}

function renderEmptyList(clientCount, scopes) {
  if (clientCount) return renderEmptyState("identify", "No client found", "Try a shorter search.");
  return renderEmptyState(
    "clients",
    "No clients yet",
    ["Enroll one here, or a directory of photos with ", html.code("faceverify import"), "."],
    scopes.has("enroll") && renderViewLink("Enroll the first client", "enroll", null, "primary"),
  );
}
