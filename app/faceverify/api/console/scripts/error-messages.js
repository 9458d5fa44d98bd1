// The words for an error, by its `code`. The API's `detail` is written for programmers.

import { getInstruction } from "./camera/guidance.js";
import { formatName } from "./format.js";

const ASK_STAFF = "Please ask a member of staff.";
const UNAVAILABLE = { title: "Temporarily unavailable", message: "Please try again in a moment." };

// Each is `[title, for an operator, for the person at a kiosk]`. Without the second, an operator
// gets the `detail`. Without the third, a kiosk reports only that it is unavailable.
const MESSAGES = {
  ambiguous_date: ["The dates are ambiguous", "Under Dates, choose which part comes first."],
  ambiguous_sheet: ["The workbook has several sheets", "Under Sheet, choose the one to import."],
  camera_unavailable: ["The camera is unavailable", null, ASK_STAFF],
  client_locked: [
    "This id is locked",
    "Too many claims in a row were rejected.",
    "Too many attempts failed. Wait, or ask a member of staff.",
  ],
  client_not_found: ["No such client", "Nobody is enrolled under this id. Check its spelling."],
  confirmation_required: ["The clients have changed", "Preview the import again."],
  duplicate_face: ["This face is already enrolled", "It belongs to another client."],
  expired: ["The time is up", "Try again.", "Try again, and follow the prompts."],
  face_mismatch: [
    "The images show different people",
    "It shows someone else than this client’s other images.",
  ],
  face_too_small: [
    "The face is too small",
    "Come closer to the camera, or use a larger image.",
    "Come closer, and try again.",
  ],
  forbidden: ["This key may not do that", "It takes a key with more permissions.", ASK_STAFF],
  image_not_found: ["No such reference", "It has already been removed."],
  internal_error: ["The service failed", "Try again. The service’s log has the cause."],
  invalid_client_id: ["Invalid id", null, "Check the id, and try again."],
  invalid_filter: ["Check the filters"],
  invalid_image: [
    "The file is not a readable image",
    "It is damaged, or in another format than JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP, GIF or PNM.",
  ],
  invalid_key: ["The key was not accepted"],
  invalid_request: ["Check the input"],
  invalid_table: ["The spreadsheet cannot be read"],
  key_not_found: ["No such key", "It has already been revoked."],
  last_reference: ["This is the last reference", "Add another first, or delete the client."],
  liveness_failed: [
    "The head turns were not recognized",
    "One person must follow each prompt, and turn slowly.",
    "Follow each arrow, and turn slowly. If you cannot, ask a member of staff.",
  ],
  liveness_required: ["This key needs the camera", "It takes a head-turn check, and no files."],
  low_quality: [
    "The face is not clear enough",
    "Use a sharp, evenly lit image of the uncovered face, from the front.",
    "Uncover your face, come closer, and hold still.",
  ],
  missing_column: ["A column is missing", "Under Id column, choose the column of the ids."],
  multiple_faces: [
    "More than one face",
    "Only one person may be in the image.",
    "One person at a time, please.",
  ],
  network_error: ["The service is unreachable"],
  no_face: [
    "No face found",
    "The whole face must be visible, lit, and turned to the camera.",
    "Look at the camera, and try again.",
  ],
  payload_too_large: ["The upload is too large"],
  rate_limited: [
    "Too many failed attempts",
    "This key has reached its limit of failures per minute.",
    "Please wait.",
  ],
  request_timeout: ["The upload was too slow", "Check the connection, then try again."],
  server_overloaded: ["The service is busy", "Nothing was processed. Try again."],
  service_unavailable: ["The service is unavailable", "Try again. Its log has the cause."],
  too_many_references: [
    "Too many references",
    "A client has up to 50. Remove some on the client’s page, or replace them.",
  ],
  unauthorized: [
    "The key was not accepted",
    "It is mistyped, expired or revoked, or it belongs to another service.",
  ],
};

/** Returns `{title, message}` for an operator, or with `isPublic` for the person at a kiosk. */
export function describeError(error, isPublic = false) {
  // The `code` of a DOMException is a number.
  const code = typeof error.code === "string" ? error.code : "unexpected_error";
  const [title = formatName(code), operatorMessage, publicMessage] = MESSAGES[code] ?? [];
  const instruction = getInstruction(error.members?.quality_issues ?? []);
  if (instruction) return { title, message: `${instruction}, and try again.` };
  if (isPublic) return publicMessage ? { title, message: publicMessage } : UNAVAILABLE;
  return { title, message: operatorMessage ?? error.message.replace(/^images\[\d+\]: /, "") };
}
