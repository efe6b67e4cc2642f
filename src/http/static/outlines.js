// Outlines the values in the editor's picture, so that one can be chosen with a click.

import { post, rest } from "./api.js";
import { arrange } from "./dom.js";
import { typedText } from "./format.js";

/** @import { Form, Outline } from "./types.js" */

/** Reading a whole picture is costly, so it takes no more than one part in this many of the time. */
const SHARE = 4;
const LEAST_REST_MS = 1000;

/**
 * Keeps the outlines current until the signal.
 * @param {HTMLElement} layer
 * @param {Form} source
 * @param {AbortSignal} signal
 * @param {{ size: () => number[], isWanted: () => boolean, chosen: (value: Outline) => void }} editor
 */
export async function outline(layer, source, signal, { size, isWanted, chosen }) {
  layer.replaceChildren();
  while (!signal.aborted) {
    const began = performance.now();
    const isDue = !document.hidden && isWanted() && layer.offsetParent !== null;
    const found = isDue && (await post("/api/outlines", source, signal).then((it) => it.json(), () => []));
    if (found && !signal.aborted) {
      // The buttons are used again, so that one keeps the focus.
      const buttons = /** @type {Outline[]} */ (found).map((value, index) => {
        const button = layer.querySelectorAll("button")[index] ?? document.createElement("button");
        const [left, top, width, height] = value.outline.map((length, i) => `${(100 * length) / size()[i % 2]}%`);
        Object.assign(button.style, { left, top, width, height });
        const title = `${value.label.trim()} ${typedText(value.value, value.type)}`.trim();
        return Object.assign(button, { type: "button", title, onclick: () => chosen(value) });
      });
      arrange(layer, buttons);
    }
    await rest(isDue ? Math.max(LEAST_REST_MS, (SHARE - 1) * (performance.now() - began)) : LEAST_REST_MS / 5);
  }
}
