// Decorative icons, as stroked paths on a 24×24 grid.

import { svg } from "../dom.js";

const CIRCLE = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const CORNERS = "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4";
const PERSON = "M6 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M3 20c0-7 13-7 13 0";
const PATHS = {
  enroll: `${PERSON}M19 7v6M16 10h6`,
  verify: `${CORNERS}M8.5 12.5l2.5 2.5 4.5-5.5`,
  identify: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  compare: "M3 6h6v12H3zM15 6h6v12h-6zM12 3v18",
  clients: `${PERSON}M16 5c3.5 1 3.5 5 0 6M18.5 15c1.8 1 2.5 2.8 2.5 5`,
  attempts: `${CIRCLE}M12 7v5l3 2`,
  model: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  camera: "M3 7h4l2-3h6l2 3h4v12H3zM8.5 12.5a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  image: "M4 4h16v16H4zM4 17l5-5 4 4 2-2 5 5M15 9h.01",
  import: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
  keys: "M3 15.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11 12l9-8M16.5 7.5l3 3",
  check: "M5 12.5l4.5 4.5L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  alert: `${CIRCLE}M12 7.5v5.5M12 16.5h.01`,
};

export function renderIcon(name) {
  return svg.svg(
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg.path({ d: PATHS[name] }),
  );
}
