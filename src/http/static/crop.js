// A card's picture of its region, fetched only when the region has changed and the card is in view.

import { get, paint } from "./api.js";

const REST_MS = 250;

/** One fetch at a time, which leaves the browser's other connections free. */
let queue = Promise.resolve();

export class Crop {
  #canvas;
  #watch;
  #outdated = true;
  #enabled = false;
  #busy = false;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {string} watch
   */
  constructor(canvas, watch) {
    this.#canvas = canvas;
    this.#watch = watch;
  }

  /** A paused watch must not look at the screen for the page either. @param {boolean} enabled */
  enable(enabled) {
    this.#enabled = enabled;
    this.#outdated ||= !enabled;
    this.refresh();
  }

  outdate() {
    this.#outdated = true;
    this.refresh();
  }

  refresh() {
    if (!this.#outdated || !this.#enabled || this.#busy || !this.#inView()) return;
    this.#busy = true;
    queue = queue.then(async () => {
      this.#outdated = false;
      await this.#draw().catch(() => (this.#outdated = true));
      setTimeout(() => {
        this.#busy = false;
        this.refresh();
      }, REST_MS);
    });
  }

  #inView() {
    const { top, bottom, width } = this.#canvas.getBoundingClientRect();
    return !document.hidden && width > 0 && bottom > 0 && top < innerHeight;
  }

  async #draw() {
    await paint(this.#canvas, await get("/api/crop", { watch: this.#watch }));
  }
}
