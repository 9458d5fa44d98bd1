// Entry point: signs in, then shows the console or the kiosk, depending on the key's scopes.

import { Api } from "./api.js";
import { setChildren } from "./dom.js";
import { ProblemError } from "./errors.js";
import { renderShell } from "./shell.js";
import { renderKiosk } from "./views/kiosk.js";
import { renderSignIn } from "./views/sign-in.js";
import { renderUnreachable } from "./views/unreachable.js";

const RETRY_DELAY_MS = 3_000;
const KIOSK_SCOPES = new Set(["verify", "identify"]);
// Services under different root paths of one host share sessionStorage.
const STORAGE_NAME = `faceverify-key:${location.pathname}`;

async function signIn(key) {
  if (!/^[ -~]+$/.test(key)) {
    throw new ProblemError("invalid_key", "An API key has only ASCII characters. Paste it again.");
  }
  const controller = new AbortController();
  let isSignedIn = false;
  const api = new Api(key, (error) => isSignedIn && signOut(error));

  function signOut(error) {
    isSignedIn = false;
    controller.abort();
    sessionStorage.removeItem(STORAGE_NAME);
    history.replaceState(null, "", location.pathname);
    showSignIn(error);
  }

  const [keyState, modelState] = await Promise.all([api.getKey(), api.getModel()]);
  const { name: keyName, scopes: scopeNames } = keyState;
  isSignedIn = true;
  sessionStorage.setItem(STORAGE_NAME, key);
  const scopes = new Set(scopeNames);
  if (scopes.has("manage")) scopes.add("read");
  const render = scopes.isSubsetOf(KIOSK_SCOPES) ? renderKiosk : renderShell;
  const { signal } = controller;
  const isAligned = modelState.model.aligned;
  const context = { api, keyName, keyState, modelState, scopes, isAligned, signal, signOut };
  setChildren(document.body, render(context));
  document.querySelector("[autofocus]")?.focus();
}

function showSignIn(error) {
  setChildren(document.body, renderSignIn({ signIn, error }));
  document.querySelector("[autofocus]").focus();
}

/** Retries until the service answers, so that an outage never shows a kiosk's sign-in page. */
async function restoreSignIn(key) {
  try {
    await signIn(key);
  } catch (error) {
    if (error.code === "unauthorized") {
      sessionStorage.removeItem(STORAGE_NAME);
      showSignIn(error);
    } else {
      setChildren(document.body, renderUnreachable());
      setTimeout(restoreSignIn, RETRY_DELAY_MS, key);
    }
  }
}

// The browser would otherwise navigate to a file that is dropped outside a drop target.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

const storedKey = sessionStorage.getItem(STORAGE_NAME);
if (storedKey) restoreSignIn(storedKey);
else showSignIn();
