// The dialog in which a watch is made or changed.

import { Offline, Refused, post, rest } from "./api.js";
import { field, find, part, write } from "./dom.js";
import { fill, read, showFor } from "./fields.js";
import { Loupe } from "./loupe.js";
import { outline } from "./outlines.js";
import { clear, complain } from "./problems.js";
import { Region } from "./region.js";
import { Source } from "./source.js";
import { Stage } from "./stage.js";
import { Trial } from "./trial.js";

/** @import { Form, Found, Keys, Outline, Rect, Watch } from "./types.js" */

/** @type {Keys} */
const BLANK = { window: null, display: null, video: null, rect: null, every: "250ms" };
const RETRY_MS = 1000;
const SOURCES_MS = 1000;

const dialog = find(document, "#editor", HTMLDialogElement);
const form = find(dialog, "form", HTMLFormElement);
const [ask, type, follows, textColor] = ["ask", "type", "follows", "text_color"].map((name) => field(form, name));
const sides = ["x", "y", "width", "height"].map((name) => field(form, name));
const region = new Region(part(form, ".frame"), onRegion);
const stage = new Stage(form, onPicture);
const trial = new Trial(form);
const source = new Source(form, (isAnother) => {
  if (isAnother) place(null, false);
  showSource();
  onChange();
});
const loupe = new Loupe(part(form, ".loupe"), (color) => {
  textColor.value = color;
  onChange();
});

/** The watch that is being changed. @type {Watch | null} */
let editing = null;
/** The form as it was when the dialog opened. */
let untouched = "";
/** Whether the user has chosen the rectangle, or the type. Until then, each follows from the question. */
let [isPlaced, isTyped] = [false, false];
let showing = new AbortController();
let saving = new AbortController();

/** @param {Watch | null} watch */
export function edit(watch) {
  editing = watch;
  const keys = watch?.keys ?? BLANK;
  fill(form, keys);
  part(form, ".remove").hidden = watch === null;
  write(part(form, "h2"), watch ? `Edit ${watch.name}` : "New watch");
  source.set(keys);
  place(keys.rect === "auto" ? null : keys.rect, watch !== null);
  follows.checked = keys.rect === "auto";
  isTyped = watch !== null;
  untouched = typed();
  clear(form);
  dialog.showModal();
  showSource();
  onChange();
}

/** The keys that the page has no field for stay as they are. @returns {Form} */
function contents() {
  const rect = follows.checked ? "auto" : region.rect;
  return { watch: editing?.name ?? null, keys: { ...editing?.keys, ...read(form), ...source.target, rect } };
}

function typed() {
  return JSON.stringify([[...new FormData(form)].filter(([name]) => name !== "source"), source.target]);
}

function showSource() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const shown = { watch: editing?.name ?? null, keys: { ...source.target } };
  stage.show(shown, signal);
  outline(part(form, ".outlines"), shown, signal, { size: () => stage.size, isWanted: () => !isPlaced, chosen });
  (async () => {
    for (; !signal.aborted; await rest(SOURCES_MS)) await source.refresh(signal);
  })();
}

/**
 * @param {Rect | null} rect
 * @param {boolean} byUser
 */
function place(rect, byUser) {
  region.set(rect);
  isPlaced = byUser;
  part(form, ".outlines").classList.toggle("away", byUser);
}

/** @param {Found} found */
function take(found, byUser = false) {
  if (!isTyped) type.value = found.type === "text" ? "" : found.type;
  place(found.rect, byUser);
}

/** @param {Outline} value */
function chosen(value) {
  const label = value.label.match(/\p{L}{2,}/gu)?.join(" ").toLowerCase() ?? "";
  ask.value ||= label ? `What is the ${label}?` : `What ${value.type === "duration" ? "time" : "number"} is shown?`;
  field(form, "name").value ||= label;
  take(value, true);
}

/** @param {boolean} thorough */
function search(thorough) {
  const question = () => {
    const { watch, keys } = contents();
    const anyType = isTyped ? {} : { type: null, min: null, max: null, decimal: null };
    return { watch, keys: { ...keys, ...anyType, rect: null, ignore: null } };
  };
  trial.find(question, thorough, take);
}

function onChange() {
  showFor(form, type.value || "text");
  const swatch = part(form, ".swatch").style;
  swatch.backgroundColor = "";
  swatch.backgroundColor = textColor.value;
  const isReady = dialog.open && ask.value.trim() !== "";
  if (isReady) trial.answer(contents);
  else trial.stop();
}

function onPicture() {
  region.size = stage.size;
  region.draw();
  showLoupe();
}

function onRegion() {
  sides.forEach((input, i) => (input.value = `${region.rect?.[i] ?? ""}`));
  isPlaced = true;
  part(form, ".outlines").classList.add("away");
  showLoupe();
  onChange();
}

function showLoupe() {
  const scale = stage.picture.width / stage.size[0];
  const [x, y, width, height] = region.bounds.map((points) => Math.round(points * scale));
  loupe.show(stage.picture, [x, y, Math.min(width, stage.picture.width), Math.min(height, stage.picture.height)]);
}

/** Keeps trying while the daemon is away, since the form would otherwise be lost. @param {() => Promise<unknown>} work */
async function finish(work) {
  saving.abort();
  const { signal } = (saving = new AbortController());
  for (; !signal.aborted; await rest(RETRY_MS)) {
    try {
      await work();
      return dialog.close();
    } catch (error) {
      if (error instanceof Offline) complain(form, "The daemon does not answer. This is saved as soon as it does.");
      else if (error instanceof Refused) complain(form, "The daemon has restarted. Run `glanced open`, and this is saved.");
      else return complain(form, error, "type");
    }
  }
}

function leave() {
  if (typed() === untouched || confirm("Discard what you have changed?")) dialog.close();
}

for (const input of sides) {
  input.onchange = () => {
    const lengths = sides.map(({ value }, i) => (value === "" ? region.bounds[i] : Math.round(Number(value))));
    region.set(/** @type {Rect} */ (lengths.map((length, i) => (i < 2 ? length : Math.max(1, length)))));
  };
}
form.oninput = ({ target }) => {
  if (!(target instanceof HTMLElement) || target.closest(".stage") || target === field(form, "name")) return;
  isTyped ||= target === type;
  if (target === ask && !isPlaced && ask.value.trim()) search(false);
  else onChange();
};
form.onkeydown = (key) => {
  if (key.key === "Escape") {
    // The browser lets a page refuse only every other `cancel` event.
    key.preventDefault();
    leave();
  } else if (key.key === "Enter" && key.target instanceof HTMLInputElement && key.target.closest(".stage")) {
    key.preventDefault();
    key.target.dispatchEvent(new Event("change"));
  }
};
form.onsubmit = (event) => {
  event.preventDefault();
  finish(async () => post("/api/save", contents()));
};
part(form, ".everything").onclick = () => place(null, false);
part(form, ".find").onclick = () => search(true);
part(form, ".try").onclick = () => trial.answer(contents);
part(form, ".cancel").onclick = leave;
part(form, ".remove").onclick = () =>
  confirm(`Remove ${editing?.name}, with its alerts and files?`) && finish(() => post("/api/remove", { watch: editing?.name }));
dialog.oncancel = (event) => {
  event.preventDefault();
  leave();
};
dialog.onclose = () => {
  // The event comes late, and the dialog may be open again by then.
  if (dialog.open) return;
  showing.abort();
  saving.abort();
  trial.stop();
};
addEventListener("beforeunload", (event) => dialog.open && typed() !== untouched && event.preventDefault());
