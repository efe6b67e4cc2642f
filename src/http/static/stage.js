// The editor's choice of display or window, and its live picture.

import { bitmap, get } from "./api.js";
import { find, part, reason, write } from "./dom.js";
import { targetText } from "./format.js";

/** @import { Sources, Target } from "./types.js" */

const REST_MS = 500;

export class Stage {
  /** The source's size in points, which on a dense display is less than its picture's. */
  size = [1, 1];
  #element;
  #select;
  #drawn;
  #offered = "";
  /** @type {AbortController | undefined} */
  #showing;

  /**
   * @param {HTMLElement} element
   * @param {() => void} drawn
   */
  constructor(element, drawn) {
    this.#element = element;
    this.#select = find(element, "select", HTMLSelectElement);
    this.picture = find(element, ".frame canvas", HTMLCanvasElement);
    this.#drawn = drawn;
    this.#select.addEventListener("change", () => this.show(this.target));
  }

  /** @returns {Target} */
  get target() {
    return JSON.parse(this.#select.value);
  }

  /** Keeps the picture live until `stop`. @param {Target} target */
  async show({ window, display }) {
    const target = { window, display };
    this.stop();
    const { signal } = (this.#showing = new AbortController());
    if (this.#select.value !== JSON.stringify(target)) this.#offer(target, { displays: [], windows: [], notes: [] });
    while (!signal.aborted) {
      if (!document.hidden) {
        const problem = await this.#fetch(target, signal).then(() => "", reason);
        if (!signal.aborted) this.#explain(problem);
      }
      await new Promise((rested) => setTimeout(rested, REST_MS));
    }
  }

  stop() {
    this.#showing?.abort();
    this.#explain("Looking…");
  }

  /** @param {string} problem */
  #explain(problem) {
    write(part(this.#element, ".waiting"), problem);
    part(this.#element, ".frame").hidden = problem !== "";
  }

  /**
   * @param {Target} target
   * @param {AbortSignal} signal
   */
  async #fetch(target, signal) {
    /** @type {Sources} */
    const sources = await (await get("/api/sources", {}, signal)).json();
    this.#offer(target, sources);
    const picture = await bitmap(await get("/api/picture", { ...target }, signal));
    signal.throwIfAborted();
    const { width, height } = picture;
    Object.assign(this.picture, { width, height });
    this.picture.getContext("2d")?.drawImage(picture, 0, 0);
    picture.close();
    // Scales are whole numbers, so a window that was resized between the two calls does no harm.
    const scale = Math.max(1, Math.round(width / (widthOf(target, sources) ?? width)));
    this.size = [Math.round(width / scale), Math.round(height / scale)];
    part(this.#element, ".frame").style.setProperty("--shape", `${width / height}`);
    this.#drawn();
  }

  /**
   * @param {Target} chosen
   * @param {Sources} sources
   */
  #offer(chosen, { displays, windows, notes }) {
    /** @type {(label: string, target: Partial<Target>) => [string, string]} */
    const offer = (label, target) => [JSON.stringify({ window: null, display: null, ...target }), label];
    const offers = new Map([
      offer(targetText(chosen), chosen),
      ...displays.map(({ number, name, main }) =>
        offer(`${main ? "Main display" : `Display ${number}`} (${name})`, { display: main ? null : number }),
      ),
      ...windows
        .filter(({ title, app }) => (title || app).trim())
        .map(({ title, app }) => offer([title, app].filter(Boolean).join(" – "), { window: title || app })),
    ]);
    const isWindow = (/** @type {string} */ value) => Number(JSON.parse(value).window !== null);
    const sorted = [...offers].sort(([a], [b]) => isWindow(a) - isWindow(b) || a.localeCompare(b));
    // An open list closes when its options are replaced.
    if (this.#offered !== `${sorted}`) {
      this.#select.replaceChildren(...sorted.map(([value, label]) => new Option(label, value)));
    }
    this.#offered = `${sorted}`;
    if (this.#select.value !== JSON.stringify(chosen)) this.#select.value = JSON.stringify(chosen);
    write(part(this.#element, ".notes"), notes.join(" "));
  }
}

/**
 * In points, of the source that the daemon takes the target to mean.
 * @param {Target} target
 * @param {Sources} sources
 */
function widthOf({ window, display }, { displays, windows }) {
  const wanted = `${window ?? display}`.toLowerCase();
  if (window === null) {
    const named = displays.find(({ number, name }) => number === display || name.toLowerCase() === wanted);
    return (named ?? displays.find(({ main }) => main))?.bounds[2];
  }
  const exact = (/** @type {"title" | "app"} */ key) => windows.find((it) => it[key].toLowerCase() === wanted);
  const partial = windows.find(({ title, app }) => `${title}\n${app}`.toLowerCase().includes(wanted));
  return (exact("title") ?? exact("app") ?? partial)?.bounds[2];
}
