// The editor's live picture of its source.

import { paint, post, rest } from "./api.js";
import { find, part, write } from "./dom.js";
import { reword } from "./problems.js";

/** @import { Form } from "./types.js" */

const REST_MS = 500;

export class Stage {
  /** The source's size in points, which on a dense display is less than its picture's. */
  size = [1, 1];
  #form;
  #drawn;

  /**
   * @param {HTMLFormElement} form
   * @param {() => void} drawn
   */
  constructor(form, drawn) {
    this.#form = form;
    this.picture = find(form, ".frame canvas", HTMLCanvasElement);
    this.#drawn = drawn;
  }

  /**
   * Keeps the picture live until the signal.
   * @param {Form} source
   * @param {AbortSignal} signal
   */
  async show(source, signal) {
    const isUnnamed = source.keys.window === "" || source.keys.video === "";
    this.#explain(isUnnamed ? "Fill in the field above, and press Enter." : "Looking…");
    while (!signal.aborted && !isUnnamed) {
      if (!document.hidden) {
        const problem = await this.#fetch(source, signal).then(
          () => "",
          (error) => reword(this.#form, error.message),
        );
        if (!signal.aborted) this.#explain(problem);
      }
      await rest(REST_MS);
    }
  }

  /** @param {string} problem */
  #explain(problem) {
    write(part(this.#form, ".waiting"), problem);
    part(this.#form, ".frame").hidden = problem !== "";
  }

  /**
   * @param {Form} source
   * @param {AbortSignal} signal
   */
  async #fetch(source, signal) {
    const response = await post("/api/picture", source, signal);
    await paint(this.picture, response, signal);
    const { width, height } = this.picture;
    this.size = [width, height].map((pixels) => Math.round(pixels / Number(response.headers.get("scale"))));
    part(this.#form, ".frame").style.setProperty("--shape", `${width / height}`);
    this.#drawn();
  }
}
