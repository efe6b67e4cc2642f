// The editor's choice of display, window or video.

import { get } from "./api.js";
import { field, find, part, write } from "./dom.js";
import { targetText } from "./format.js";

/** @import { Sources, Target } from "./types.js" */

/** @type {Sources} */
const NONE = { displays: [], windows: [], devices: [], has_picker: false, notes: [] };
/** @type {Target} */
const MAIN_DISPLAY = { window: null, display: null, video: null };

export class Source {
  target = MAIN_DISPLAY;
  #form;
  #select;
  #sources = NONE;
  #offered = "";

  /**
   * @param {HTMLFormElement} form
   * @param {(isAnother: boolean) => void} changed is told whether the user picked another source, or typed its name
   */
  constructor(form, changed) {
    this.#form = form;
    this.#select = find(form, "[name=source]", HTMLSelectElement);
    this.#select.onchange = () => {
      this.set(JSON.parse(this.#select.value));
      changed(true);
    };
    for (const key of ["window", "video"]) {
      field(form, key).onchange = () => {
        this.set({ ...MAIN_DISPLAY, [key]: field(form, key).value.trim() });
        changed(false);
      };
    }
  }

  /** @param {Target} target */
  set({ window, display, video }) {
    this.target = { window, display, video };
    for (const [key, text] of Object.entries({ window, video })) {
      field(this.#form, key).value = text ?? "";
      part(this.#form, `.for-${key}`).hidden = text === null;
    }
    this.#offer();
  }

  /** A machine with no screen can still watch a video. @param {AbortSignal} signal */
  async refresh(signal) {
    this.#sources = await get("/api/sources", {}, signal).then(
      (response) => response.json(),
      () => NONE,
    );
    this.#offer();
  }

  #offer() {
    const { displays, windows, devices, has_picker, notes } = this.#sources;
    /** @type {(label: string, target: Partial<Target>) => [string, string]} */
    const offer = (label, target) => [JSON.stringify({ ...MAIN_DISPLAY, ...target }), label];
    const named = windows.flatMap(({ title, app, match }) => {
      const place = / \[(\d+ of \d+)\]$/.exec(match ?? "")?.[1];
      const label = [title, app].filter(Boolean).join(" – ") + (place ? ` (${place} from the left)` : "");
      return match === null ? [] : [offer(label, { window: match })];
    });
    const offers = new Map([
      ...displays.map(({ number, name, main }) =>
        offer(`${main ? "Main display" : `Display ${number}`} (${name})`, { display: main ? null : number }),
      ),
      ...named.sort(([a], [b]) => a.localeCompare(b)),
      ...(has_picker ? [offer("A window that the desktop asks for…", { window: "" })] : []),
      ...devices.map(({ video, name }) => offer(name, { video })),
      offer("A video stream or file…", { video: "" }),
    ]);
    const chosen = JSON.stringify(this.target);
    if (!offers.has(chosen)) offers.set(chosen, targetText(this.target));
    // An open list closes when its options are replaced, and a title may change every second.
    if (this.#offered !== `${[...offers.keys()]}`) {
      this.#select.replaceChildren(...[...offers].map(([value, label]) => new Option(label, value)));
    } else if (document.activeElement !== this.#select) {
      [...offers.values()].forEach((label, index) => write(this.#select.options[index], label));
    }
    this.#offered = `${[...offers.keys()]}`;
    if (this.#select.value !== chosen) this.#select.value = chosen;
    write(part(this.#form, ".notes"), has_picker ? "Give the window any name, and the desktop asks which it is." : notes.join(" "));
  }
}
