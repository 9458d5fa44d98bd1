// Sends a table's records to the service in batches. The service decides every change, with the
// code of `faceverify import`.

import { ProblemError } from "../errors.js";

const MAX_BATCH_RECORD_COUNT = 10;
const MAX_BATCH_IMAGE_COUNT = 100;
const MAX_BATCH_BYTES = 40 * 2 ** 20;

export class ImportJob {
  #api;
  #imagesByPath;
  #options;

  /** `table` is the response of /v1/import/table, and `options` is `{sync, include_erased}`. */
  constructor(api, table, imagesByPath, options) {
    this.#api = api;
    this.#imagesByPath = new Map(imagesByPath);
    this.#options = options;
    this.table = table;
  }

  /** Disables the clients who are no longer listed. Resolves to null without the sync option. */
  async syncClients(query) {
    if (!this.#options.sync) return null;
    return this.#api.syncClients(this.table.listed_client_ids, query);
  }

  /** Yields the results of each batch. */
  async *importRecords({ isDryRun }) {
    const query = { ...this.#options, dry_run: isDryRun };
    for (const { records, images } of this.#splitRecords()) {
      await Promise.all(images.map(checkReadable));
      yield (await this.#api.importClients(records, images, query)).results;
    }
  }

  *#splitRecords() {
    let batch = { records: [], images: [] };
    for (const record of this.table.records) {
      const images = record.images.map((path) => this.#imagesByPath.get(path));
      const extended = {
        records: [...batch.records, record],
        images: [...batch.images, ...images],
      };
      if (batch.records.length && isOversized(extended)) {
        yield batch;
        batch = { records: [record], images };
      } else {
        batch = extended;
      }
    }
    if (batch.records.length) yield batch;
  }
}

function isOversized({ records, images }) {
  return (
    records.length > MAX_BATCH_RECORD_COUNT ||
    images.length > MAX_BATCH_IMAGE_COUNT ||
    images.reduce((sum, { size }) => sum + size, 0) > MAX_BATCH_BYTES
  );
}

/** Throws for a file that changed since it was chosen, whose upload would look like an outage. */
export async function checkReadable(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ProblemError("file_changed", `${file.name} was changed or moved. Choose it again.`);
    });
}
