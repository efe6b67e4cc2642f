// Values and times as people read them.

/** @param {unknown} value */
export function valueText(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {number} time in milliseconds since 1970 */
export function ago(time) {
  const seconds = Math.max(0, Math.floor((Date.now() - time) / 1000));
  if (seconds < 60) return `${seconds} s ago`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

/** Rounds down, so that only all is 100%. @param {number | null | undefined} share */
export function percent(share) {
  return typeof share === "number" && Number.isFinite(share) ? `${Math.floor(share * 100 + 1e-9)}%` : "–";
}

/** @param {import("./types.js").Target} target */
export function targetText({ window, display, video }) {
  return window ?? video ?? (display === null ? "Main display" : `Display ${display}`);
}

/** A length of time as a clock shows it. @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(Math.abs(seconds) * 10);
  const [hours, minutes, rest] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60, (tenths % 600) / 10];
  const padded = (/** @type {number} */ part) => `${part < 10 ? "0" : ""}${part}`;
  return `${seconds < 0 ? "-" : ""}${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/**
 * @param {unknown} value
 * @param {string} type the watch's
 */
export const typedText = (value, type) =>
  type === "duration" && typeof value === "number" ? clock(value) : valueText(value);
