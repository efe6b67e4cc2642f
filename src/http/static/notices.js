// Shows a notification when an alert that asks for one has fired.

import { part, write } from "./dom.js";
import { valueText } from "./format.js";

const SHOWN_MS = 8000;

/** The time of the last firing that was told. What fired before the page opened is not news. */
let told = Date.now();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let hiding;

/** A browser asks only during a click. */
export const askPermission = () => globalThis.Notification?.requestPermission();

/** @param {import("./types.js").Status["notices"]} notices */
export function tell(notices) {
  const since = told;
  for (const { watch, condition, value, at } of notices) {
    const time = Date.parse(at ?? "");
    if (!(time > since)) continue;
    told = Math.max(told, time);
    const title = `${watch}: ${valueText(value)}`;
    // With one tag, several open pages show it once.
    if (globalThis.Notification?.permission === "granted") new Notification(title, { body: condition, tag: `${watch} ${at}` });
    const toast = part(document, "#toast");
    write(toast, `${title} (${condition})`);
    toast.showPopover();
    clearTimeout(hiding);
    hiding = setTimeout(() => toast.hidePopover(), SHOWN_MS);
  }
}
