import {
  renderClientLink,
  renderField,
  renderFilterSelect,
  renderIdInput,
  renderName,
  renderViewLink,
} from "../components/controls.js";
import { renderDownloadButton } from "../components/download.js";
import { renderActions, renderEmptyState } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { renderPagedList } from "../components/paged-list.js";
import { renderGroupFilter, renderGroups } from "../components/site-fields.js";
import { renderTable } from "../components/tables.js";
import { renderClient, renderClientStatus } from "./client.js";

const STATUSES = ["enabled", "disabled", "expired", "locked"];
const COLUMNS = [
  { title: "Client id", style: "id", render: (client) => renderClientLink(client.client_id) },
  { title: "Status", render: renderClientStatus },
  { title: "Name", style: "id", render: (client) => renderName(client.display_name) },
  { title: "Groups", style: "wrapped", render: (client) => renderGroups(client.groups) },
  { title: "References", style: "number secondary", render: (client) => client.reference_count },
];

export function renderClients(context) {
  if (context.clientId) return renderClient(context);
  const { api, scopes } = context;
  const searchInput = renderIdInput({ type: "search", name: "search" });
  const groupSelect = renderGroupFilter(context);
  const statusSelect = renderFilterSelect(context, "status", STATUSES);
  const output = new TaskOutput();
  const canImport = scopes.has("enroll") && scopes.has("manage");

  function getFilters() {
    const search = searchInput.value.trim();
    return { search, group: groupSelect.value, status: statusSelect.value };
  }

  return renderPagedList(context, {
    noun: "client",
    pageSize: 50,
    fields: [
      renderField("Id or name", searchInput),
      renderField("Group", groupSelect),
      renderField("Status", statusSelect),
    ],
    actions: renderActions(
      canImport && renderViewLink("Import a spreadsheet", "import"),
      renderDownloadButton(
        "Download CSV",
        "clients.csv",
        () => api.exportClients(getFilters()),
        output,
      ),
    ),
    output,
    async loadPage(paging, signal) {
      const page = await api.listClients({ ...getFilters(), ...paging }, signal);
      return { ...page, rows: page.clients };
    },
    renderPage: (page) =>
      page.rows.length ? renderTable("Clients", COLUMNS, page.rows) : renderEmptyList(page, scopes),
  });
}

function renderEmptyList({ client_count: clientCount }, scopes) {
  if (clientCount) {
    return renderEmptyState("identify", "No client found", "No client matches these filters.");
  }
  return renderEmptyState(
    "clients",
    "No clients yet",
    "People appear here once they are enrolled or imported.",
    scopes.has("enroll") && renderViewLink("Enroll the first client", "enroll", null, "primary"),
  );
}
