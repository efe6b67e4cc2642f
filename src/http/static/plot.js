// A watch's history, which the daemon draws, and the value under the pointer.

import { post } from "./api.js";
import { part, write } from "./dom.js";
import { typedText, valueText } from "./format.js";

/** @import { Chart, Point } from "./types.js" */

/** The points that are kept for a daemon whose history is off, and the length of each one's text. */
const MOST_POINTS = 1000;
const MOST_LETTERS = 200;
/** A plot is drawn again when time has moved it by this share of its width, and no more often than it can be. */
const SHIFT = 1 / 300;
const LEAST_REST_MS = 900;
const COST_SHARE = 20;

export class Plot {
  type = "";
  #element;
  #watch;
  #seconds = 0;
  /** @type {Point[]} */
  #seen = [];
  /** @type {Chart | undefined} */
  #chart;
  #dueAt = 0;

  /**
   * @param {HTMLElement} element
   * @param {string} watch
   */
  constructor(element, watch) {
    this.#element = element;
    this.#watch = watch;
    const area = part(element, ".chart");
    area.onpointermove = ({ clientX }) => this.#point(clientX - area.getBoundingClientRect().left);
    area.onpointerleave = () => (part(element, ".tip").hidden = true);
  }

  /** @param {number} seconds */
  cover(seconds) {
    [this.#seconds, this.#dueAt] = [seconds, 0];
    this.draw();
  }

  /**
   * Notes the value from a time on. Null begins a gap.
   * @param {number} time
   * @param {unknown} value
   */
  add(time, value) {
    const last = this.#seen.at(-1) ?? [0, null];
    if (time <= last[0] || (value === null && last[1] === null)) return;
    if ((value === null) !== (last[1] === null)) this.#dueAt = Math.min(this.#dueAt, performance.now() + LEAST_REST_MS);
    const text = valueText(value);
    this.#seen = [...this.#seen.slice(1 - MOST_POINTS), [time, text.length > MOST_LETTERS ? text.slice(0, MOST_LETTERS) : value]];
  }

  async draw() {
    const area = part(this.#element, ".chart");
    const { top, bottom, width } = area.getBoundingClientRect();
    const [began, seconds] = [performance.now(), this.#seconds];
    if (began < this.#dueAt || width === 0 || bottom < 0 || top > innerHeight) return;
    this.#dueAt = Infinity;
    const wanted = { watch: this.#watch, seconds, width: Math.round(width), seen: this.#seen };
    /** @type {Chart | undefined} */
    const chart = await post("/api/plot", wanted).then((it) => it.json(), () => undefined);
    if (seconds !== this.#seconds) return;
    const shift = chart ? (chart.times[1] - chart.times[0]) * SHIFT : 0;
    this.#dueAt = began + Math.max(LEAST_REST_MS, shift, COST_SHARE * (performance.now() - began));
    if (!chart) return;
    this.#chart = chart;
    const hasValues = chart.points.some(([, value]) => value !== null);
    const svg = new DOMParser().parseFromString(chart.svg, "image/svg+xml").documentElement;
    area.replaceChildren(hasValues ? svg : "No history yet");
    const keys = chart.legend.map(([value, color]) => {
      const key = Object.assign(document.createElement("span"), { textContent: valueText(value) });
      key.style.borderColor = color;
      return key;
    });
    part(this.#element, "figcaption").replaceChildren(...keys);
  }

  /** @param {number} x */
  #point(x) {
    if (!this.#chart) return;
    const { edges, times, points } = this.#chart;
    const share = Math.max(0, Math.min(1, (x - edges[0]) / (edges[1] - edges[0])));
    const time = times[0] + share * (times[1] - times[0]);
    const value = points.findLast(([from]) => from <= time)?.[1] ?? null;
    const tip = part(this.#element, ".tip");
    write(part(tip, "b"), value === null ? "no value" : typedText(value, this.type));
    write(part(tip, "span"), new Date(time).toLocaleTimeString());
    tip.style.setProperty("--at", `${(100 * x) / this.#element.clientWidth}%`);
    tip.hidden = false;
  }
}
