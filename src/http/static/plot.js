// A watch's history: steps for numbers, and a band of colours for any other value.

import { get } from "./api.js";
import { find, part, write } from "./dom.js";
import { ago, valueText } from "./format.js";

/** @import { Point } from "./types.js" */
/** @typedef {{ from: number, to: number, value: unknown }} Run a value, from one x to another */

const MOST_POINTS = 2000;
const TONES = 6;

export class Plot {
  #element;
  #watch;
  #seconds = 0;
  /** @type {{ time: number, value: unknown }[]} */
  #points = [];

  /**
   * @param {HTMLElement} element
   * @param {string} watch
   */
  constructor(element, watch) {
    this.#element = element;
    this.#watch = watch;
  }

  /** With the history off, the plot has what came while the page was open. @param {number} seconds */
  async load(seconds) {
    this.#seconds = seconds;
    /** @type {Point[]} */
    const stored = await get("/api/history", { watch: this.#watch, seconds }).then(
      (response) => response.json(),
      () => [],
    );
    if (seconds !== this.#seconds) return;
    const points = stored.map(timed);
    const newer = this.#points.filter(({ time }) => time > (points.at(-1)?.time ?? 0));
    this.#points = [...points, ...newer].slice(-MOST_POINTS);
    this.draw();
  }

  /** @param {Point} reading */
  add(reading) {
    const point = timed(reading);
    if (point.time > (this.#points.at(-1)?.time ?? 0)) this.#points.push(point);
    if (this.#points.length > MOST_POINTS) this.#points.shift();
  }

  draw() {
    const now = Date.now();
    const start = Math.max(now - this.#seconds * 1000, this.#points[0]?.time ?? now);
    const x = (/** @type {number} */ time) => (100 * Math.max(0, time - start)) / Math.max(1, now - start);
    const runs = this.#points
      .map(({ time, value }, i, all) => ({ from: x(time), to: x(all[i + 1]?.time ?? now), value }))
      .filter(({ to, value }) => to > 0 && value !== null);
    const numbers = runs.flatMap(({ value }) => (typeof value === "number" ? [value] : []));
    const numeric = numbers.length > 0 && typeof runs.at(-1)?.value === "number";
    const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
    const kinds = [...new Set(runs.map(({ value }) => valueText(value)))];
    const shapes = numeric ? steps(runs, low, high) : bands(runs, kinds);
    find(this.#element, "svg", SVGElement).replaceChildren(...shapes);
    write(part(this.#element, ".since"), runs.length ? ago(start) : "No history yet");
    const range = low < high ? [`${low} to ${high}`] : [];
    part(this.#element, ".range").replaceChildren(...(numeric ? range : legend(kinds)));
  }
}

/** @param {Point} point */
function timed({ captured_at, value }) {
  return { time: Date.parse(captured_at), value };
}

/**
 * @param {Run[]} runs
 * @param {number} low
 * @param {number} high
 */
function steps(runs, low, high) {
  let [line, area, pen] = ["", "", NaN];
  for (const { from, to, value } of runs) {
    if (typeof value !== "number") continue;
    const y = low < high ? 85 - (77 * (value - low)) / (high - low) : 50;
    line += `${from === pen ? "L" : "M"}${from} ${y}H${to}`;
    area += `M${from} 100V${y}H${to}V100Z`;
    pen = to;
  }
  return [shape("path", { class: "area", d: area }), shape("path", { class: "line", d: line })];
}

/**
 * @param {Run[]} runs
 * @param {string[]} kinds
 */
function bands(runs, kinds) {
  return runs.map(({ from, to, value }) => {
    const tone = kinds.indexOf(valueText(value)) % TONES;
    const band = shape("rect", { x: from, width: to - from, y: 35, height: 40, "data-tone": tone });
    band.appendChild(shape("title", {})).textContent = valueText(value);
    return band;
  });
}

/** None once a colour stands for several values. @param {string[]} kinds */
function legend(kinds) {
  return (kinds.length > TONES ? [] : kinds).map((kind, tone) => {
    const key = Object.assign(document.createElement("span"), { textContent: kind });
    key.dataset.tone = `${tone}`;
    return key;
  });
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}
