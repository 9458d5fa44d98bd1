import { getInstruction } from "../camera/guidance.js";
import { canRunSession, runSession } from "../camera/liveness-dialog.js";
import {
  renderButton,
  renderClientId,
  renderField,
  renderForm,
  renderIdInput,
  renderSubmitButton,
  renderViewLink,
  requireInputId,
} from "../components/controls.js";
import { createImagePicker } from "../components/image-picker.js";
import { renderMeter } from "../components/meter.js";
import {
  renderActions,
  renderEmptyState,
  renderError,
  renderNotice,
} from "../components/notices.js";
import { TaskOutput } from "../components/output.js";
import { html } from "../dom.js";

const { code, div, h2, h3, li, ul } = html;

export function renderVerify(context) {
  const { api, scopes } = context;
  const output = new TaskOutput(
    renderEmptyState("verify", "No result yet", "Enter the id that the person claims."),
  );
  const picker = createImagePicker(context, { title: "Face", onChange: showSource });
  const usesSession = () => canRunSession(context) && !picker.hasFile();
  const frameButton = renderButton("Verify without head turns", {
    onclick: () => idInput.reportValidity() && submitClaim(false),
  });
  const idInput = renderIdInput({
    value: context.clientId,
    required: true,
    oninput: output.invalidate,
  });
  let clientId;

  function showSource() {
    output.invalidate();
    frameButton.hidden = !usesSession() || context.keyState.liveness === "required";
  }

  function submitClaim(isSession) {
    output.runTask("Verifying…", () => verifyClaim(isSession), renderFailure);
  }

  async function verifyClaim(isSession) {
    clientId = requireInputId(idInput);
    if (isSession) picker.camera.stop();
    const verification = isSession
      ? await runSession(context, { action: "verify", client_id: clientId })
      : await api.verifyClaim(clientId, await picker.getImage());
    return [renderVerification(verification), renderRejectionAdvice(verification, context)];
  }

  async function unlockClient() {
    await api.unlockClient(clientId);
    return renderNotice("warning", "Lock removed", [renderClientId(clientId), " can try again."]);
  }

  function renderFailure(error) {
    const onclick = () => output.runTask("Unlocking…", unlockClient);
    const canUnlock = error.code === "client_locked" && scopes.has("manage");
    const canEnroll = error.code === "client_not_found" && scopes.has("enroll");
    return renderError(
      error,
      renderActions(
        canUnlock && renderButton("Unlock now", { onclick }),
        canEnroll && renderViewLink("Enroll this id", "enroll", clientId),
      ),
    );
  }

  showSource();
  return div(
    { class: "columns" },
    picker.element,
    renderForm(
      { class: "card" },
      () => submitClaim(usesSession()),
      h2("Claim"),
      renderField("Client id", idInput),
      renderSubmitButton("Verify"),
      frameButton,
      output.element,
    ),
  );
}

export function renderVerification(verification) {
  const { verified } = verification;
  const clientId = renderClientId(verification.client_id);
  return renderNotice(
    verified ? "success" : "failure",
    verified ? "Verified" : "Not verified",
    [verified ? "The face matches " : "The face does not match ", clientId, "."],
    renderMeter(verification, verified),
  );
}

/** Says what helps if a rejected claim was genuine. Returns null for a verified claim. */
export function renderRejectionAdvice(verification, { modelState, scopes }) {
  if (verification.verified) return null;
  const instruction = getInstruction(verification.quality_issues ?? []);
  const canAdd = scopes.has("enroll") && scopes.has("manage");
  return div(
    { class: "advice" },
    h3("If it is the right person"),
    ul(
      instruction && li(`${instruction}, and try again.`),
      li("Add references from this camera. Those from another camera or light match less well."),
      modelState.model.features !== "sface" &&
        li(
          "Across cameras, as with badge photos, the sface model rejects fewer genuine claims: ",
          code("faceverify switch-model sface"),
        ),
    ),
    renderActions(canAdd && renderViewLink("Add references", "enroll", verification.client_id)),
  );
}
