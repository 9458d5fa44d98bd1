// Navigation, and the view that the URL's fragment selects.

import { renderAlertRegion } from "./components/alerts.js";
import { renderBrand, renderButton } from "./components/controls.js";
import { renderFirstRun } from "./components/first-run.js";
import { renderIcon } from "./components/icons.js";
import { html, setChildren } from "./dom.js";
import { formatName, formatViewUrl } from "./format.js";
import { renderAttempts } from "./views/attempts.js";
import { renderClients } from "./views/clients.js";
import { renderCompare } from "./views/compare.js";
import { renderEnroll } from "./views/enroll.js";
import { renderIdentify } from "./views/identify.js";
import { renderImport } from "./views/import.js";
import { renderKeys } from "./views/keys.js";
import { renderModel } from "./views/model.js";
import { renderVerify } from "./views/verify.js";

const { a, div, h1, header, main, nav, p, span, strong } = html;

const VIEWS = [
  {
    name: "enroll",
    scopes: ["enroll"],
    render: renderEnroll,
    summary: "Store a person’s face under a client id.",
  },
  {
    name: "verify",
    scopes: ["verify"],
    render: renderVerify,
    summary: "Check a face against one client.",
  },
  {
    name: "identify",
    scopes: ["identify"],
    render: renderIdentify,
    summary: "Search all clients for a face.",
  },
  {
    name: "compare",
    scopes: ["verify"],
    render: renderCompare,
    summary: "Check whether two images show the same person. Nothing is stored.",
  },
  {
    name: "clients",
    scopes: ["read"],
    render: renderClients,
    summary: "The people who are enrolled.",
  },
  {
    name: "import",
    scopes: ["enroll", "manage"],
    render: renderImport,
    summary: "Enroll and update people from a spreadsheet. Running it again is safe.",
  },
  {
    name: "attempts",
    scopes: ["read"],
    render: renderAttempts,
    summary: "Every claim and every change, newest first. The log holds no images.",
  },
  {
    name: "keys",
    needsAdminKey: true,
    render: renderKeys,
    summary: "What each door and program may do.",
  },
  {
    name: "model",
    render: renderModel,
    summary: "Which model decides, and how far you can rely on it here.",
  },
];

export function renderShell(context) {
  const views = VIEWS.filter(({ scopes = [], needsAdminKey }) =>
    needsAdminKey ? context.keyState.is_admin : scopes.every((scope) => context.scopes.has(scope)),
  );
  const links = views.map(({ name }) =>
    a({ href: formatViewUrl(name) }, renderIcon(name), span(formatName(name))),
  );
  const content = div({ class: "stack" });
  const viewNames = views.map(({ name }) => name);
  const drafts = new Map();
  let isFirstRun = context.modelState.client_count === 0;
  let viewController;

  /** Returns the one instance of `Draft`, which lasts until the sign-out. */
  function getDraft(Draft) {
    if (!drafts.has(Draft)) drafts.set(Draft, new Draft(context));
    return drafts.get(Draft);
  }

  function hideFirstRun() {
    isFirstRun = false;
    content.querySelector(".first-run").remove();
    content.querySelector("h1").focus();
  }

  function showView() {
    viewController?.abort();
    viewController = new AbortController();
    const [name, query] = location.hash.slice(1).split("?");
    const parameters = new URLSearchParams(query);
    const view = views.find((candidate) => candidate.name === name) ?? views[0];
    links.forEach((link, index) => (link.ariaCurrent = views[index] === view ? "page" : null));
    document.title = `${formatName(view.name)} · faceverify`;
    const heading = h1({ tabindex: -1, autofocus: true }, formatName(view.name));
    setChildren(
      content,
      div({ class: "view-heading" }, heading, p(view.summary)),
      isFirstRun && renderFirstRun(view.name, viewNames, hideFirstRun),
      view.render({
        ...context,
        getDraft,
        parameters,
        viewName: view.name,
        clientId: parameters.get("id") ?? "",
        signal: AbortSignal.any([context.signal, viewController.signal]),
      }),
    );
    scrollTo(0, 0);
    heading.focus();
  }

  addEventListener("hashchange", showView, { signal: context.signal });
  showView();
  return div(
    { class: "shell" },
    header(
      renderBrand(),
      nav({ "aria-label": "Views" }, links),
      div(
        { class: "account" },
        a({ href: "docs", target: "_blank" }, "API reference"),
        span({ class: "key-name" }, renderIcon("keys"), strong(context.keyName)),
        renderButton("Sign out", { class: "quiet", onclick: () => context.signOut() }),
      ),
    ),
    main(renderAlertRegion(), content),
  );
}
