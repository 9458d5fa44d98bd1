// A kiosk's service worker. While the service is down, it answers a reload with a page that
// retries, in place of the browser's or a proxy's error page. It caches nothing.

const LOAD_TIMEOUT_MS = 8_000;
const OUTAGE_PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>faceverify</title>
<script>setTimeout(() => location.reload(), 3_000)</script>
<main style="margin-top: 35dvh; font-family: system-ui, sans-serif; text-align: center">
<h1>Temporarily unavailable</h1>
<p role="status">The service is unreachable. Retrying automatically…</p>
</main>`;

async function loadPage(request) {
  const signal = AbortSignal.timeout(LOAD_TIMEOUT_MS);
  const response = await fetch(request, { signal }).catch(() => null);
  if (response && response.status < 500) return response;
  return new Response(OUTAGE_PAGE, { status: 503, headers: { "Content-Type": "text/html" } });
}

addEventListener("fetch", (event) => {
  const { mode, url } = event.request;
  const isConsolePage = new URL(url).pathname === new URL(registration.scope).pathname;
  if (mode === "navigate" && isConsolePage) event.respondWith(loadPage(event.request));
});
