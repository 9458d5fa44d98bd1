// What to tell the person in front of the camera, and the boxes around their face.

import { svg } from "../dom.js";

// In order of priority: a dark or distant face is also reported as blurred.
const INSTRUCTIONS = {
  low_brightness: "Too dark: face a light",
  high_brightness: "Too bright: move out of direct light",
  small_face: "Come closer",
  occluded_face: "Uncover your face",
  cropped_face: "Move to the center",
  extreme_pose: "Look straight at the camera",
  low_sharpness: "Hold still",
};

/** Returns `{text, isReady}` for the faces that /v1/detect found. */
export function getGuidance(faces) {
  if (!faces.length) return { text: "Look at the camera", isReady: false };
  if (faces.length > 1) return { text: "One person at a time", isReady: false };
  const instruction = getInstruction(faces[0].quality_issues);
  return { text: instruction ?? "Ready", isReady: !instruction };
}

/** Returns the remedy for the most important of `qualityIssues`, or undefined. */
export function getInstruction(qualityIssues) {
  return INSTRUCTIONS[Object.keys(INSTRUCTIONS).find((name) => qualityIssues.includes(name))];
}

export function renderFaceBox({ box }) {
  return svg.rect({ ...box, rx: box.width / 10 });
}
