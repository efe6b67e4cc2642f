// One watch on the page.

import { showAlerts } from "./alerts.js";
import { post } from "./api.js";
import { correct } from "./correction.js";
import { Crop } from "./crop.js";
import { find, part, reason, stamp, write } from "./dom.js";
import { edit } from "./editor.js";
import { ago, duration, percent, targetText, typedText } from "./format.js";
import { Plot } from "./plot.js";

/** @import { Seen, Watch } from "./types.js" */

/** A longer value is set as a sentence. */
const HEADLINE_LETTERS = 9;
const UNTEACHABLE = ["bar", "boolean", "json"];

/**
 * For each stage: the work that it spared, the work that reached it, and the unit of both.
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
  /** The text of the last reading. */
  #text = "";
  /** Why the last click failed. */
  #failure = "";

  /**
   * @param {Watch} watch
   * @param {{ share: () => void, past: () => void }} open
   */
  constructor(watch, { share, past }) {
    this.#watch = watch;
    this.element.ariaLabel = watch.name;
    this.crop = new Crop(find(this.element, ".crop canvas", HTMLCanvasElement), watch.name);
    this.plot = new Plot(part(this.element, ".plot"), watch.name);
    this.#write("h2", watch.name);
    part(this.element, ".edit").onclick = () => edit(this.#watch);
    part(this.element, ".share").onclick = share;
    part(this.element, ".past").onclick = past;
    part(this.element, ".alerts").onclick = () => showAlerts(this.#watch);
    part(this.element, ".correct").onclick = () => this.#attempt(correct(watch.name, this.#text));
    part(this.element, ".pause").onclick = () =>
      this.#attempt(post("/api/pause", { watch: watch.name, paused: !this.#watch.paused }));
  }

  /** @param {Promise<unknown>} work */
  async #attempt(work) {
    this.#failure = await work.then(() => "", reason);
    this.showWatch(this.#watch);
  }

  /** @param {Watch} watch */
  showWatch(watch) {
    this.#watch = watch;
    this.plot.type = watch.type;
    part(this.element, ".correct").hidden = watch.task !== "read" || watch.keys.rect === null || UNTEACHABLE.includes(watch.type);
    this.#write(".source", targetText(watch));
    this.#write(".ask", watch.ask);
    this.#write(".problem", this.#failure || (watch.message ?? watch.error ?? ""));
    this.#write(".pause", watch.paused ? "Resume" : "Pause");
    for (const [name, measure] of Object.entries(RUNGS)) {
      const [spared, all, unit] = measure(watch.counters);
      const saving = part(this.element, `[data-saving=${name}]`);
      saving.title = `${spared} of ${all} ${unit}`;
      saving.style.setProperty("--share", `${all ? spared / all : 0}`);
      write(part(saving, "dd"), percent(spared / all));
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
    const text = typedText(reading?.value, this.#watch.type);
    this.#text = reading?.text ?? "";
    this.element.dataset.state = state === "live" && !seen?.fresh ? "reading" : state;
    this.element.toggleAttribute("data-stale", !seen?.fresh);
    this.#write(".state", this.element.dataset.state.replaceAll("_", " "));
    this.#write(".value", text);
    part(this.element, ".value").classList.toggle("long", text.length > HEADLINE_LETTERS);
    this.#write(".confidence", percent(reading?.confidence));
    this.#write(".age", reading ? ago(Date.parse(reading.captured_at)) : "–");
    this.#write(".latency", reading ? `${reading.served_by}, ${duration(reading.latency_ms)}` : "–");
    this.crop.enable(state === "live");
    if (state !== "live") this.plot.add(Date.now(), null);
    else if (reading) this.plot.add(Date.parse(reading.captured_at), reading.value);
  }

  /**
   * @param {string} selector
   * @param {string} text
   */
  #write(selector, text) {
    write(part(this.element, selector), text);
  }
}
