// What the loaded model means for this deployment. Its figures are in model-details.js.

import { renderCard } from "../components/controls.js";
import { createLoader } from "../components/loader.js";
import { renderNotice } from "../components/notices.js";
import { renderStatistics } from "../components/tables.js";
import { html } from "../dom.js";
import { formatCount, formatNumber, formatRate } from "../format.js";
import { renderModelDetails } from "./model-details.js";

const { code, h3, p } = html;

export function renderModel({ api, signal }) {
  function renderState(state) {
    return [
      renderSummary(state),
      state.upgrade_available && renderUpgradeNotice(state),
      renderTargetAssessment(state),
      renderCard("Terms of use", p(state.model.terms_of_use)),
      renderModelDetails(state),
    ];
  }
  return createLoader(signal, api.getModel, renderState).element;
}

/** Returns the name of a shipped model, or null for one from `faceverify train`. */
function getModelName(model) {
  if (model.trained_client_count > 0) return null;
  return model.features === "compact" ? "default" : model.features;
}

function renderSummary({ model, target_far: targetFar, client_count: clientCount }) {
  const claimCount = formatNumber(Math.round(1 / targetFar));
  return renderStatistics([
    ["Model", getModelName(model) ?? "Your own", `On ${model.features} features`],
    ["FAR target", formatRate(targetFar), `1 false accept in ${claimCount} impostor claims`],
    typeof clientCount === "number" && ["Clients", formatNumber(clientCount), "Enrolled here"],
  ]);
}

function renderUpgradeNotice({ upgrade_command: command }) {
  return renderNotice(
    "warning",
    "A newer model is available",
    "To use it, run this on the service’s machine, and restart the service.",
    code({ class: "command" }, command),
  );
}

function renderTargetAssessment({ model, calibration }) {
  const minClients = formatCount(calibration.min_client_count, "client");
  const minFar = formatRate(model.evidence.min_measured_far);
  return renderCard(
    "Does the target hold here?",
    calibration.active
      ? renderNotice(
          "success",
          "Expected to hold",
          `Thresholds adapt to each camera on which ${minClients} are enrolled, to keep false ` +
            "accepts within twice the target. That is an estimate until you measure it.",
        )
      : renderNotice(
          "warning",
          "Not known yet",
          `Thresholds adapt to your camera once ${minClients} are enrolled on it. Until then ` +
            "they come from other people and cameras, and more impostors than the target may pass.",
        ),
    model.extrapolated &&
      renderNotice(
        "warning",
        "The target is stricter than the evidence",
        `This model was measured down to ${minFar}. Thresholds for less are estimates.`,
      ),
    p("The target covers impostors who show their own face: not twins, masks or prints."),
    h3("How to check"),
    p(
      "Take several images of 50 or more people with your camera, in a directory for each " +
        "person. This command then reports the false accept rate (FAR), and how often the right " +
        "person is rejected (FRR):",
    ),
    code({ class: "command" }, formatEvaluateCommand(model)),
  );
}

function formatEvaluateCommand(model) {
  const name = getModelName(model) ?? "MODEL_FILE";
  return `faceverify evaluate people/ --model ${name} --protocol enroll`;
}
