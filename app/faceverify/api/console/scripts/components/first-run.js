// The steps that lead through an empty deployment.

import { html } from "../dom.js";
import { formatViewUrl } from "../format.js";
import { renderButton } from "./controls.js";

const { a, div, h2, li, ol, p, section } = html;

const STEPS = [
  {
    viewName: "enroll",
    title: "Enroll yourself",
    text: "Enter any id, such as your name, press Enroll and follow the camera’s prompts.",
  },
  {
    viewName: "verify",
    title: "Verify",
    text: "Verify your face under that id. Then let someone else try the same id.",
  },
  {
    viewName: "keys",
    title: "Set up a door",
    text: "Create a key below, and sign in with it on the door’s device. It opens a kiosk.",
  },
];

/** Returns the steps in `viewNames`, or null if `viewName` is not one of them. */
export function renderFirstRun(viewName, viewNames, onHide) {
  const steps = STEPS.filter((step) => viewNames.includes(step.viewName));
  const currentStep = steps.find((step) => step.viewName === viewName);
  if (!currentStep || steps.length < 2) return null;
  const renderStep = (step) =>
    li(
      { class: "step", "aria-current": step === currentStep && "step" },
      a({ href: formatViewUrl(step.viewName) }, step.title),
    );
  return section(
    { class: "card first-run", "aria-label": "Get started" },
    div(
      h2("Get started"),
      ol(steps.map(renderStep)),
      renderButton("Hide", { class: "quiet", onclick: onHide }),
    ),
    p(currentStep.text),
  );
}
