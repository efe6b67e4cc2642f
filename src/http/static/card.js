// One watch on the page.

import { post } from "./api.js";
import { Crop } from "./crop.js";
import { find, part, reason, stamp, write } from "./dom.js";
import { edit } from "./editor.js";
import { ago, duration, percent, targetText, valueText } from "./format.js";
import { Plot } from "./plot.js";

/** @import { Seen, Watch } from "./types.js" */

/** A longer value is set as a sentence. */
const HEADLINE_LETTERS = 9;

/**
 * For each rung: the work that it spared, the work that reached it, and the unit of both.
 * @type {Record<string, (counters: Record<string, number>) => [number, number, string]>}
 */
const RUNGS = {
  gate: (c) => [c.gate_skips, c.gate_skips + c.gate_passes, "looks were unchanged"],
  ocr: (c) => {
    const spared = c.ocr_readings + c.pixel_readings;
    return [spared, spared + c.cache_readings + c.model_readings, "crops needed no model"];
  },
  answers: (c) => [c.cache_readings, c.cache_readings + c.model_readings, "readings were cached"],
  prefixes: (c) => [c.prompt_tokens - c.prefilled_tokens, c.prompt_tokens, "prompt tokens were cached"],
  features: (c) => [c.tiles - c.tiles_encoded, c.tiles, "tiles were cached"],
  decoding: (c) => [Math.max(0, c.answer_tokens - c.steps), c.answer_tokens, "answer tokens took no step"],
};

export class Card {
  element = stamp("#card");
  #watch;

  /**
   * @param {Watch} watch
   * @param {() => void} share
   */
  constructor(watch, share) {
    this.#watch = watch;
    this.element.ariaLabel = watch.name;
    this.crop = new Crop(find(this.element, ".crop canvas", HTMLCanvasElement), watch.name);
    this.plot = new Plot(part(this.element, ".plot"), watch.name);
    this.#write("h2", watch.name);
    part(this.element, ".edit").onclick = () => edit(this.#watch);
    part(this.element, ".share").onclick = share;
    part(this.element, ".pause").onclick = () =>
      post("/api/pause", { watch: watch.name, paused: !this.#watch.paused }).catch((error) =>
        this.#write(".problem", reason(error)),
      );
  }

  /**
   * @param {Watch} watch
   * @param {boolean} hasFile
   */
  showWatch(watch, hasFile) {
    this.#watch = watch;
    const button = find(this.element, ".edit", HTMLButtonElement);
    button.disabled = !(hasFile && watch.from_file);
    button.title = button.disabled ? "This watch is not in the config file" : "";
    this.#write(".source", targetText(watch));
    this.#write(".ask", watch.ask);
    this.#write(".problem", watch.message ?? watch.error ?? "");
    this.#write(".pause", watch.paused ? "Resume" : "Pause");
    for (const [name, measure] of Object.entries(RUNGS)) {
      const [spared, all, unit] = measure(watch.counters);
      const rung = part(this.element, `[data-rung=${name}]`);
      rung.title = `${spared} of ${all} ${unit}`;
      rung.style.setProperty("--share", `${all ? spared / all : 0}`);
      write(part(rung, "dd"), percent(spared / all));
    }
    this.crop.refresh();
    this.plot.draw();
  }

  /**
   * @param {Seen | undefined} seen
   * @param {boolean} connected
   */
  showSeen(seen, connected) {
    const state = connected ? (seen?.state ?? "starting") : "offline";
    const reading = seen?.reading;
    const text = valueText(reading?.value);
    this.element.dataset.state = state === "live" && !seen?.fresh ? "reading" : state;
    this.element.toggleAttribute("data-stale", !seen?.fresh);
    this.#write(".state", this.element.dataset.state.replaceAll("_", " "));
    this.#write(".value", text);
    part(this.element, ".value").classList.toggle("long", text.length > HEADLINE_LETTERS);
    this.#write(".confidence", percent(reading?.confidence));
    this.#write(".age", reading ? ago(Date.parse(reading.captured_at)) : "–");
    this.#write(".latency", reading ? `${reading.served_by}, ${duration(reading.latency_ms)}` : "–");
    this.crop.enable(state === "live");
    if (reading) this.plot.add(reading);
  }

  /**
   * @param {string} selector
   * @param {string} text
   */
  #write(selector, text) {
    write(part(this.element, selector), text);
  }
}
