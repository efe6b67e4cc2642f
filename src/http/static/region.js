// The rectangle over the live picture: drawn, moved and resized by pointer or keyboard.

import { part } from "./dom.js";

/** @import { Rect } from "./types.js" */

/** A shorter drag, in CSS pixels, is a click. */
const SLOP = 3;
const LONG_STEP = 10;

/** @type {Record<string, [number, number] | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export class Region {
  /** In the source's points. Null is all of it. @type {Rect | null} */
  rect = null;
  /** The source's, in points. */
  size = [1, 1];
  #frame;
  #box;
  #changed;

  /**
   * @param {HTMLElement} frame
   * @param {() => void} changed
   */
  constructor(frame, changed) {
    this.#frame = frame;
    this.#box = part(frame, ".region");
    this.#changed = changed;
    frame.onpointerdown = (down) => this.#drag(down);
    frame.onlostpointercapture = () => (frame.onpointermove = frame.onpointerup = null);
    this.#box.onkeydown = (key) => this.#nudge(key);
  }

  /** @returns {Rect} */
  get bounds() {
    return this.rect ?? [0, 0, this.size[0], this.size[1]];
  }

  draw() {
    const [x, y, width, height] = this.bounds.map((length, i) => `${(100 * length) / this.size[i % 2]}%`);
    Object.assign(this.#box.style, { left: x, top: y, width, height });
    this.#box.classList.toggle("whole", !this.rect);
  }

  /** @param {Rect | null} rect */
  set(rect) {
    this.rect = rect;
    this.draw();
    this.#changed();
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    if (down.button !== 0 || !(down.target instanceof HTMLElement)) return;
    const [x0, y0] = this.#point(down);
    const edges = down.target.dataset.edges;
    const [start, moving] = [this.bounds, down.target === this.#box];
    let dragging = false;
    down.preventDefault();
    this.#box.focus({ preventScroll: true });
    this.#frame.setPointerCapture(down.pointerId);
    // The capture takes the click from an outline, from which a drag may start too.
    const pressed = down.target;
    this.#frame.onpointerup = () => dragging || (pressed instanceof HTMLButtonElement && pressed.click());
    this.#frame.onpointermove = (move) => {
      dragging ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) >= SLOP;
      if (!dragging) return;
      const [x, y] = this.#point(move);
      if (edges) this.set(this.#resized(start, edges, x - x0, y - y0));
      else if (moving) this.set(this.#moved(start, x - x0, y - y0));
      else this.set(this.#resized([x0, y0, 0, 0], "se", x - x0, y - y0));
    };
  }

  /** @param {KeyboardEvent} key */
  #nudge(key) {
    const step = ARROWS[key.key]?.map((unit) => unit * (key.altKey ? 1 : LONG_STEP));
    if (!step) return;
    key.preventDefault();
    const [dx, dy] = step;
    const [width, height] = this.size.map((side) => Math.ceil(side / 4));
    if (!this.rect) this.set([Math.floor(width * 1.5), Math.floor(height * 1.5), width, height]);
    else if (!key.shiftKey) this.set(this.#moved(this.rect, dx, dy));
    else this.set(this.#resized(this.rect, "se", Math.max(dx, 1 - this.rect[2]), Math.max(dy, 1 - this.rect[3])));
  }

  /** @param {PointerEvent} pointer */
  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share, i) => Math.round(share * this.size[i]));
  }

  /**
   * @param {Rect} rect
   * @param {number} dx
   * @param {number} dy
   * @returns {Rect}
   */
  #moved([x, y, width, height], dx, dy) {
    return [clamp(x + dx, 0, this.size[0] - width), clamp(y + dy, 0, this.size[1] - height), width, height];
  }

  /**
   * An edge that is dragged past its opposite takes its place.
   * @param {Rect} rect
   * @param {string} edges those that move, as points of the compass
   * @param {number} dx
   * @param {number} dy
   * @returns {Rect}
   */
  #resized([x, y, width, height], edges, dx, dy) {
    /** @type {(edge: string, by: number) => number} */
    const shift = (edge, by) => (edges.includes(edge) ? by : 0);
    const [left, across] = between(x + shift("w", dx), x + width + shift("e", dx), this.size[0]);
    const [top, down] = between(y + shift("n", dy), y + height + shift("s", dy), this.size[1]);
    return [left, top, across, down];
  }
}

/**
 * The start and length of what lies between two edges, and within the source.
 * @param {number} a
 * @param {number} b
 * @param {number} limit
 */
function between(a, b, limit) {
  const start = clamp(Math.min(a, b), 0, limit - 1);
  return [start, clamp(Math.max(a, b), start + 1, limit) - start];
}
