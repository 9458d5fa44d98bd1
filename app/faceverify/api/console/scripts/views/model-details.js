// The model's measurements and parameters, folded away.

import { renderProperties, renderTable } from "../components/tables.js";
import { html } from "../dom.js";
import {
  formatCount,
  formatJsonValue,
  formatName,
  formatNumber,
  formatRate,
  formatScore,
} from "../format.js";

const { code, details, div, p, summary } = html;

const RATE_TITLES = {
  target_far: "FAR target",
  far: "FAR",
  frr: "FRR",
  eer: "EER",
  aer: "AER",
  accuracy: "Accuracy",
};
const TITLES = {
  ...RATE_TITLES,
  dataset: "Images",
  protocol: "Test",
  reference_count: "References",
  nmf_solver: "NMF solver",
};
// Names in a shipped model's measurements, as words.
const DESCRIPTIONS = {
  "lfw-check": "LFW: news photos, many cameras",
  orl: "ORL: one studio, several visits",
  essex94: "Essex: one camera, one visit",
  "yale-b": "Yale B: one camera, changing light",
  pairs: "Image pairs",
  enroll: "Claims",
};

export function renderModelDetails(state) {
  return [
    renderSection("Error rates on other people and cameras", renderErrorRates(state.model)),
    renderSection("How the thresholds were set", renderCalibration(state)),
    renderSection("Technical details", renderIdentity(state.model)),
  ];
}

function renderSection(title, content) {
  return details({ class: "card" }, summary(title), div({ class: "stack" }, content));
}

function renderErrorRates({ error_rates: measurements }) {
  if (!measurements.length) {
    const command = code("faceverify evaluate");
    return p({ class: "hint" }, "The model file holds none. Measure them with ", command, ".");
  }
  const names = new Set(measurements.flatMap(Object.keys));
  const columns = [...names].map((name) => ({
    title: TITLES[name] ?? formatName(name),
    style: name === "dataset" ? "wrapped wide" : name !== "protocol" && "number",
    render: (row) => formatMeasurement(name, row[name]),
  }));
  return [
    renderTable("Error rates", columns, measurements),
    p(
      { class: "hint" },
      "FAR is the share of impostor claims accepted, FRR the share of genuine claims rejected, " +
        "and EER the rate at which the two are equal. Data that set the thresholds is a best " +
        "case: your camera’s rates will differ.",
    ),
  ];
}

function formatMeasurement(name, value) {
  if (typeof value === "string") return value.replace(/^\S+/, (word) => DESCRIPTIONS[word] ?? word);
  if (typeof value !== "number") return null;
  return name in RATE_TITLES ? formatRate(value) : formatNumber(value);
}

function formatValue(value) {
  if (value === null || value === undefined) return "–";
  return formatJsonValue(value);
}

function renderIdentity(model) {
  const dimension = model.regular_dimension + model.irregular_dimension;
  return renderProperties([
    ["Features", `${model.features}, ${formatCount(model.feature_count, "value")}`],
    ["Input", model.aligned ? "Aligned face crops" : "Photos and camera frames"],
    ["Template", formatCount(dimension, "dimension")],
    ...Object.entries(model.parameters).map(([name, value]) => [
      TITLES[name] ?? formatName(name),
      formatValue(value),
    ]),
    ["Fingerprint", code(model.fingerprint)],
  ]);
}

function renderCalibration({ model, calibration }) {
  const { evidence } = model;
  return renderProperties([
    ["Minimum, for one reference", formatScore(model.min_threshold)],
    ["Fitted on", evidence.source],
    ["People", formatNumber(evidence.person_count)],
    ["Impostor claims", formatNumber(evidence.impostor_claim_count)],
    ["Cohort", formatCount(model.cohort_size, "template")],
    ["Trained clients", formatNumber(model.trained_client_count)],
    ["Deployment calibration", calibration.active ? "Active" : "Inactive"],
  ]);
}
