// The images and the id of an enrollment. The form outlives its view, so that leaving the view
// loses nothing.

import { canRunSession, runSession } from "../camera/liveness-dialog.js";
import { html } from "../dom.js";
import { describeError } from "../error-messages.js";
import { ProblemError } from "../errors.js";
import { formatCount } from "../format.js";
import {
  renderButton,
  renderClientId,
  renderClientLink,
  renderField,
  renderForm,
  renderIdInput,
  renderSubmitButton,
  renderViewLink,
  requireInputId,
} from "./controls.js";
import { confirmAction } from "./dialog.js";
import { renderActions, renderError, renderNotice } from "./notices.js";
import { TaskOutput } from "./output.js";
import { ReferenceList } from "./reference-list.js";

const { h2, p } = html;

const OVERRIDE_CONSEQUENCES = {
  face_mismatch: "Everyone in these images will be able to verify as this client.",
  duplicate_face: "The same face will be able to verify under two ids.",
};

export class EnrollmentForm {
  output = new TaskOutput();
  idInput = renderIdInput({
    required: true,
    placeholder: "A badge number or user name",
    oninput: this.output.clear,
  });
  /** Called before a session, and after each stored enrollment. */
  stopCamera = () => {};
  #context;

  constructor(context) {
    this.#context = context;
    this.references = new ReferenceList(context, this.output.clear);
    this.element = renderForm(
      { class: "card" },
      () => this.#submit(),
      h2({ class: "step" }, "Review and enroll"),
      this.references.element,
      renderField("Client id", this.idInput),
      renderSubmitButton("Enroll"),
      this.output.element,
    );
    const confirmUnload = (event) => this.references.images.length && event.preventDefault();
    addEventListener("beforeunload", confirmUnload, { signal: context.signal });
  }

  /** Fills in the id from the view's URL, unless the user has since typed over that same id. */
  prefillId(clientId) {
    if (!clientId || (clientId === this.idInput.defaultValue && this.idInput.value)) return;
    this.idInput.value = this.idInput.defaultValue = clientId;
    this.output.clear();
  }

  /** `request` holds the arguments of an earlier call that is now forced. */
  #submit(request) {
    const { api, scopes } = this.#context;
    const enrollClient = async () => {
      request ??= { clientId: requireInputId(this.idInput), images: this.references.images };
      const { clientId, images, force } = request;
      if (!images.length && !canRunSession(this.#context)) {
        throw new ProblemError("no_image", "Add at least one image of the face.");
      }
      const typedId = this.idInput.value;
      this.references.markImage(null);
      const client = await findClient(this.#context, clientId);
      if (client) request.mode ??= await chooseMode(this.#context, client);
      if (request.mode === "") return null;
      const replace = request.mode === "replace";
      const enrollment = images.length
        ? await api.enrollClient(clientId, images, { replace, force })
        : await this.#enrollFromSession(clientId, client, { replace, force });
      this.references.removeImages(images);
      if (this.idInput.value === typedId) this.idInput.value = "";
      this.stopCamera();
      const summary = enrollment.images
        ? describeEnrollment(enrollment, client, replace, scopes.has("manage"))
        : "Stored the best frames from the camera.";
      return renderEnrollment(enrollment.client_id, summary, scopes);
    };
    this.output.runTask("Enrolling…", enrollClient, (error) => this.#renderFailure(error, request));
  }

  /** The result lists the new `images` only if the key may read the client. */
  async #enrollFromSession(clientId, oldClient, options) {
    this.stopCamera();
    const request = { action: "enroll", client_id: clientId, ...options };
    const result = await runSession(this.#context, request);
    // The enrollment is stored, whether or not this succeeds.
    const client = await findClient(this.#context, clientId).catch(() => null);
    const oldIds = oldClient?.images.map((image) => image.image_id) ?? [];
    const images = client?.images.filter((image) => !oldIds.includes(image.image_id));
    return { ...result, images };
  }

  #renderFailure(error, request) {
    const { scopes } = this.#context;
    const { title, message } = describeError(error);
    const image = request?.images[error.members?.image_index];
    const otherId = error.members?.other_client_id;
    const canOverride = error.code in OVERRIDE_CONSEQUENCES && scopes.has("manage");
    const onclick = () => this.#confirmOverride(error.code, request);
    const actions = renderActions(canOverride && renderButton("Enroll anyway…", { onclick }));
    if (image) {
      this.references.markImage(image, error.code === "face_mismatch" ? "Different person" : title);
      const advice = `Nothing was stored. Remove the marked image (${image.name ?? "a frame"}).`;
      return renderNotice("warning", title, advice, p(message), actions);
    }
    return renderError(
      error,
      otherId && p("See ", renderClientLink(otherId), "."),
      error.code === "forbidden" && p("If this id belongs to someone else, choose another."),
      actions,
    );
  }

  async #confirmOverride(code, request) {
    const isConfirmed = await confirmAction({
      title: ["Enroll ", renderClientId(request.clientId), " anyway?"],
      message: `${OVERRIDE_CONSEQUENCES[code]} The log will record the override.`,
      actions: [{ text: "Override the check", style: "danger" }],
      signal: this.#context.signal,
    });
    // An image may have been removed during the upload.
    const images = request.images.filter((image) => this.references.images.includes(image));
    if (isConfirmed) this.#submit({ ...request, images, force: true });
  }
}

/** Resolves to the client with `clientId`, or to null if it is new or the key may not read it. */
export async function findClient({ api, scopes }, clientId) {
  // The service itself refuses to change an existing client for a key without `manage`.
  if (!scopes.has("manage")) return null;
  return api.getClient(clientId).catch((error) => {
    if (error.code !== "client_not_found") throw error;
    return null;
  });
}

/** Resolves to "add", "replace", or "" to cancel. */
function chooseMode({ signal }, client) {
  return confirmAction({
    title: [renderClientId(client.client_id), " is already enrolled"],
    message:
      `This client has ${formatCount(client.images.length, "reference")}. Continue only if the ` +
      "new images show the same person: whoever they show will verify under this id.",
    actions: [
      { text: "Replace references", value: "replace", style: "danger" },
      { text: "Add references", value: "add", style: "primary" },
    ],
    signal,
  });
}

/** Says what was stored. `client` is the state before the enrollment, or null. */
function describeEnrollment({ images }, client, replace, isTotalKnown) {
  const getIds = (references) => new Set(references.map((image) => image.image_id));
  const [sentIds, oldIds] = [getIds(images), getIds(client?.images ?? [])];
  const addedCount = sentIds.difference(oldIds).size;
  const removedCount = replace ? oldIds.difference(sentIds).size : 0;
  const skippedCount = images.length - addedCount;
  return [
    `Stored ${formatCount(addedCount, "new reference")}.`,
    skippedCount > 0 && ` Skipped ${formatCount(skippedCount, "duplicate image")}.`,
    removedCount > 0 && ` Removed ${formatCount(removedCount, "old reference")}.`,
    isTotalKnown && ` The total is ${oldIds.size + addedCount - removedCount}.`,
  ];
}

export function renderEnrollment(clientId, summary, scopes) {
  return renderNotice(
    "success",
    "Enrolled",
    [renderClientId(clientId), ": ", summary],
    renderActions(
      scopes.has("verify") && renderViewLink("Verify now", "verify", clientId, "primary"),
      scopes.has("manage") && renderViewLink("View client", "clients", clientId),
    ),
  );
}
