import { renderBrand } from "../components/controls.js";
import { renderNotice } from "../components/notices.js";
import { html } from "../dom.js";

/** Shown in place of the sign-in page while a stored key cannot be checked. */
export function renderUnreachable() {
  const notice = renderNotice("warning", "The service is unreachable", "Retrying automatically…");
  return html.main(
    { class: "sign-in" },
    renderBrand(),
    html.div({ class: "card", role: "status" }, html.h1("Temporarily unavailable"), notice),
  );
}
