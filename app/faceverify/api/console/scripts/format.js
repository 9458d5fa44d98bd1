// Values as text. Numbers are in English, like the interface; times are in the browser's locale.

export function formatScore(score) {
  return score?.toFixed(3) ?? "";
}

export function formatRate(fraction) {
  return fraction.toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });
}

export function formatNumber(value) {
  return value.toLocaleString("en");
}

export function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDuration(seconds) {
  if (seconds < 120) return formatCount(seconds, "second");
  return formatCount(Math.ceil(seconds / 60), "minute");
}

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** Names the time zone: where daylight saving ends, a local time occurs twice. */
export function formatTime(isoTime) {
  return timeFormat.format(new Date(isoTime));
}

export function formatJsonValue(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Turns an API name such as `client_locked` into "Client locked". */
export function formatName(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** Returns the link to a view. The fragment is never sent to the server. */
export function formatViewUrl(viewName, clientId) {
  return clientId ? `#${viewName}?${new URLSearchParams({ id: clientId })}` : `#${viewName}`;
}
