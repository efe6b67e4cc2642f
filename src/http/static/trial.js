// The editor's trial answer, which follows the form as it changes.

import { post, rest } from "./api.js";
import { part, reason, write } from "./dom.js";
import { duration, percent, typedText } from "./format.js";
import { reword } from "./problems.js";

/** @import { Answer, Form, Found } from "./types.js" */

/** How long the form must rest before it is tried. */
const PAUSE_MS = 300;

export class Trial {
  #form;
  /** @type {AbortController | undefined} */
  #running;

  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.#form = form;
  }

  /** Gives up the last trial, and takes its answer away. */
  stop() {
    this.#running?.abort();
    this.#show("", "");
  }

  /** @param {() => Form} form */
  answer(form) {
    return this.#run("Reading…", async (signal) => {
      const tried = form();
      /** @type {Answer} */
      const { value, text, confidence, cached, total_ms } = await (await post("/api/trial", tried, signal)).json();
      const remark = value === null ? `nothing of this type in “${text}”` : `confidence ${percent(confidence)}`;
      this.#show(typedText(value, `${tried.keys.type}`), `${remark}, ${cached ? "cached" : `in ${duration(total_ms)}`}`);
    });
  }

  /**
   * @param {() => Form} form
   * @param {boolean} thorough whether the model may be asked
   * @param {(found: Found) => void} found
   */
  find(form, thorough, found) {
    return this.#run("Looking for it…", async (signal) => {
      const place = await (await post("/api/find", { ...form(), thorough }, signal)).json();
      const advice = thorough ? "Not found. Click the value, or drag round it." : "No label names it. Click the value, or press Find.";
      if (place) found(place);
      else this.#show("", advice);
    });
  }

  /**
   * @param {string} doing
   * @param {(signal: AbortSignal) => Promise<void>} work
   */
  async #run(doing, work) {
    this.stop();
    const { signal } = (this.#running = new AbortController());
    this.#show("", doing);
    await rest(PAUSE_MS);
    if (signal.aborted) return;
    await work(signal).catch((error) => signal.aborted || this.#show("", reword(this.#form, reason(error))));
  }

  /**
   * @param {string} value
   * @param {string} detail
   */
  #show(value, detail) {
    write(part(this.#form, ".trial b"), value);
    write(part(this.#form, ".trial small"), detail);
  }
}
