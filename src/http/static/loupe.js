// The region, enlarged, where the text's colour is picked.

import { find, part } from "./dom.js";
import { ARROWS, clamp } from "./region.js";

export class Loupe {
  #canvas;
  #cursor;
  /** The pixel that Enter picks. */
  #at = [0, 0];

  /**
   * @param {HTMLElement} element
   * @param {(color: string) => void} picked
   */
  constructor(element, picked) {
    const canvas = (this.#canvas = find(element, "canvas", HTMLCanvasElement));
    this.#cursor = part(element, ".cursor");
    canvas.onclick = ({ offsetX, offsetY }) => {
      this.#aim((offsetX / canvas.clientWidth) * canvas.width, (offsetY / canvas.clientHeight) * canvas.height);
      picked(this.#color());
    };
    canvas.onkeydown = (key) => {
      const step = ARROWS[key.key];
      if (step) this.#aim(this.#at[0] + step[0], this.#at[1] + step[1]);
      else if (key.key === "Enter" || key.key === " ") picked(this.#color());
      else return;
      key.preventDefault();
    };
  }

  /**
   * @param {HTMLCanvasElement} picture
   * @param {number[]} area x, y, width and height, in the picture's pixels
   */
  show(picture, [x, y, width, height]) {
    const canvas = this.#canvas;
    const resized = canvas.width !== width || canvas.height !== height;
    Object.assign(canvas, { width, height });
    canvas.parentElement?.style.setProperty("--shape", `${width / height}`);
    canvas.getContext("2d")?.drawImage(picture, -x, -y);
    if (resized) this.#aim(width / 2, height / 2);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #aim(x, y) {
    const size = [this.#canvas.width, this.#canvas.height];
    this.#at = [x, y].map((place, i) => clamp(Math.floor(place), 0, size[i] - 1));
    const [left, top] = this.#at.map((place, i) => `${(100 * (place + 0.5)) / size[i]}%`);
    Object.assign(this.#cursor.style, { left, top });
  }

  #color() {
    const rgb = this.#canvas.getContext("2d")?.getImageData(this.#at[0], this.#at[1], 1, 1).data.slice(0, 3) ?? [];
    return `#${[...rgb].map((level) => level.toString(16).padStart(2, "0")).join("")}`;
  }
}
