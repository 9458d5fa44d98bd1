import {
  renderButton,
  renderCheckbox,
  renderForm,
  renderSubmitButton,
  renderViewLink,
} from "../components/controls.js";
import { confirmAction } from "../components/dialog.js";
import { addDropTarget, renderFileButton } from "../components/files.js";
import { renderActions, renderError, renderNotice } from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { html, setChildren } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { checkReadable, ImportJob } from "../import/job.js";
import { renderReport } from "../import/report.js";
import { TableOptions } from "../import/table-options.js";

const { div, fieldset, h2, input, label, p, progress, span } = html;

const TABLE_EXTENSIONS = [".xlsx", ".csv", ".tsv", ".txt"];

export function renderImport(context) {
  return context.getDraft(ImportForm).element;
}

/** It outlives its view, so an import continues while the user is elsewhere. */
class ImportForm {
  #context;
  #tableFile = null;
  #imagesByPath = new Map();
  #isStopped = false;
  #output = new TaskOutput();
  #tableOptions = new TableOptions();
  #tableHint = span({ class: "hint" }, "XLSX or CSV, with a row for each person");
  #imageHint = span({ class: "hint" }, "The files that the spreadsheet names");
  #syncBox = input({ type: "checkbox" });
  #erasedBox = input({ type: "checkbox" });
  #progress = div({ class: "import-progress", hidden: true });
  #inputs;

  constructor(context) {
    this.#context = context;
    const [setTable, addImages] = [
      ([file]) => this.#setTable(file),
      (files) => this.#addImages(files),
    ];
    const tableOptions = { accept: TABLE_EXTENSIONS.join(), icon: "import" };
    this.#inputs = fieldset(
      { class: "stack", onchange: this.#output.clear },
      h2({ class: "step" }, "Choose the spreadsheet"),
      renderActions(
        renderFileButton("Choose spreadsheet", setTable, tableOptions),
        this.#tableHint,
      ),
      this.#tableOptions.element,
      h2({ class: "step" }, "Choose its images"),
      renderActions(
        renderFileButton("Choose directory", addImages, { webkitdirectory: true }),
        renderFileButton("Choose images", addImages, { multiple: true }),
        this.#imageHint,
      ),
      h2({ class: "step" }, "Preview, then apply"),
      renderCheckbox("Sync", this.#syncBox, "Disable imported clients who are no longer listed"),
      renderCheckbox("Include erased people", this.#erasedBox, "Enroll them again"),
      renderActions(renderSubmitButton("Preview changes")),
    );
    const form = renderForm({ class: "card steps" }, () => this.#previewChanges(), this.#inputs);
    addDropTarget(form, (files) => this.#addDroppedFiles(files));
    this.element = [form, this.#progress, this.#output.element];
    const confirmUnload = (event) => this.#output.isBusy && event.preventDefault();
    addEventListener("beforeunload", confirmUnload, { signal: context.signal });
  }

  #setTable(file) {
    if (file.name !== this.#tableFile?.name) this.#tableOptions.clear();
    this.#tableFile = file;
    this.#tableHint.textContent = file.name;
    this.#output.invalidate();
  }

  #addImages(files) {
    for (const file of files) this.#imagesByPath.set(file.webkitRelativePath || file.name, file);
    this.#imageHint.textContent = formatCount(this.#imagesByPath.size, "file");
    this.#output.invalidate();
  }

  #addDroppedFiles(files) {
    if (this.#output.isBusy) return;
    const isTable = ({ name }) => TABLE_EXTENSIONS.some((end) => name.toLowerCase().endsWith(end));
    if (files.some(isTable)) this.#setTable(files.find(isTable));
    this.#addImages(files.filter((file) => !isTable(file)));
  }

  async #runTask(progressText, task) {
    this.#output.element.focus();
    this.#inputs.disabled = true;
    await this.#output.runTask(progressText, task, (error) => {
      this.#tableOptions.addChoices(error.members ?? {}, error.code);
      return renderError(error, error.advice && p(error.advice));
    });
    this.#inputs.disabled = false;
  }

  #previewChanges() {
    const { api } = this.#context;
    this.#runTask("Checking…", async () => {
      if (!this.#tableFile) return renderNotice("warning", "No spreadsheet", "Choose one first.");
      await checkReadable(this.#tableFile);
      const paths = [...this.#imagesByPath.keys()];
      const table = await api.readTable(this.#tableFile, paths, this.#tableOptions.getQuery());
      this.#tableOptions.addChoices(table);
      const options = { sync: this.#syncBox.checked, include_erased: this.#erasedBox.checked };
      const job = new ImportJob(api, table, this.#imagesByPath, options);
      const sync = await job.syncClients({ dry_run: true });
      const results = await this.#importRecords(job, { isDryRun: true });
      if (results.length < table.records.length) return null;
      const onclick = () => this.#runTask("Importing…", () => this.#applyChanges(job, sync));
      const actions = renderActions(renderButton("Apply changes", { class: "primary", onclick }));
      return [
        renderNotice("warning", "Preview", "Nothing has been changed yet.", actions),
        renderReport(table, results, sync),
      ];
    });
  }

  async #applyChanges(job, previewedSync) {
    const confirm = previewedSync?.needs_confirmation;
    if (confirm && !(await confirmSync(previewedSync, this.#context.signal))) return null;
    const sync = await job.syncClients({ confirm });
    const results = await this.#importRecords(job, { isDryRun: false });
    const actions = renderActions(renderViewLink("View clients", "clients"));
    return [
      results.length < job.table.records.length
        ? renderNotice("warning", "Stopped", describePartialImport(job, results), actions)
        : renderNotice("success", "Imported", "The changes below were made.", actions),
      renderReport(job.table, results, sync),
    ];
  }

  /** Resolves to the results so far when all are done or the user stops. */
  async #importRecords(job, { isDryRun }) {
    const [results, total] = [[], job.table.records.length];
    const [bar, text] = [progress({ max: total, value: 0 }), span(`0 of ${formatNumber(total)}`)];
    const stopButton = renderButton("Stop", { onclick: () => (this.#isStopped = true) });
    setChildren(this.#progress, label(text, bar), stopButton);
    this.#isStopped = this.#progress.hidden = false;
    try {
      for await (const batchResults of job.importRecords({ isDryRun })) {
        bar.value = results.push(...batchResults);
        text.textContent = `${formatNumber(results.length)} of ${formatNumber(total)}`;
        if (this.#isStopped || this.#context.signal.aborted) break;
      }
      return results;
    } catch (error) {
      if (!isDryRun) error.advice = describePartialImport(job, results);
      throw error;
    } finally {
      this.#progress.hidden = true;
    }
  }
}

function describePartialImport({ table }, results) {
  const total = formatCount(table.records.length, "client");
  return `${formatNumber(results.length)} of ${total} were processed. Import again to finish.`;
}

function confirmSync({ disabled_client_ids: clientIds, imported_count: importedCount }, signal) {
  return confirmAction({
    title: `Disable ${formatNumber(clientIds.length)} of ${formatCount(importedCount, "client")}?`,
    message: "That is more than a fifth of them. Check that the spreadsheet is complete.",
    actions: [{ text: "Disable them", style: "danger" }],
    signal,
  });
}
