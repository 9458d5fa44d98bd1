// How to read a table. Each field appears once the service reports that it has a choice.

import { renderField } from "../components/controls.js";
import { html } from "../dom.js";

const { div, option, select } = html;

const COLUMN_TITLES = {
  client_id: "Id column",
  image: "Image column",
  display_name: "Name column",
  groups: "Groups column",
  expires_at: "Expiry column",
};
const DATE_ORDERS = [
  ["day_first", "Day first: 03/04 is 3 April"],
  ["month_first", "Month first: 03/04 is March 4"],
];

export class TableOptions {
  element = div({ class: "filters table-options" });
  #selects = new Map();

  /** Returns the query of /v1/import/table. */
  getQuery() {
    const getValue = (name) => this.#selects.get(name)?.value;
    const mappedNames = Object.keys(COLUMN_TITLES).filter(getValue);
    return {
      column: mappedNames.map((name) => `${name}=${getValue(name)}`),
      sheet: getValue("sheet"),
      date_order: getValue("date_order"),
    };
  }

  clear() {
    this.#selects.clear();
    this.element.replaceChildren();
  }

  /** Adds the choices in a response, or in a problem with its `code`. */
  addChoices({ headers, sheets }, code) {
    const toOptions = (names) => names.map((name) => [name, name]);
    if (sheets) this.#setSelect("sheet", "Sheet", "Choose…", toOptions(sheets));
    if (code === "ambiguous_date") this.#setSelect("date_order", "Dates", "Choose…", DATE_ORDERS);
    for (const [name, title] of headers ? Object.entries(COLUMN_TITLES) : []) {
      this.#setSelect(name, title, "By its header", toOptions(headers));
    }
  }

  #setSelect(name, title, defaultText, options) {
    if (!this.#selects.has(name)) {
      this.#selects.set(name, select());
      this.element.append(renderField(title, this.#selects.get(name)));
    }
    const control = this.#selects.get(name);
    const selectedValue = control.value;
    control.replaceChildren(
      ...[["", defaultText], ...options].map(([value, text]) =>
        option({ value, selected: value === selectedValue }, text),
      ),
    );
  }
}
