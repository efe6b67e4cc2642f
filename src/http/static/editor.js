// The dialog in which a watch is made or changed.

import { post } from "./api.js";
import { find, part, reason, write } from "./dom.js";
import { duration, percent, valueText } from "./format.js";
import { Loupe } from "./loupe.js";
import { Region } from "./region.js";
import { Stage } from "./stage.js";

/** @import { Answer, Rect, Watch } from "./types.js" */

const BLANK = {
  name: "",
  window: null,
  display: null,
  rect: null,
  ask: "",
  type: "text",
  choices: [],
  text_color: null,
  every_ms: 1000,
};

const dialog = find(document, "#editor", HTMLDialogElement);
const form = find(dialog, "form", HTMLFormElement);
const problem = part(form, ".problem");
const sides = ["x", "y", "width", "height"].map(field);
const region = new Region(part(form, ".frame"), onRegion);
const stage = new Stage(part(form, ".stage"), onPicture);
const loupe = new Loupe(part(form, ".loupe"), (color) => {
  field("text_color").value = color;
  showFields();
});

/** The name of the watch that is being changed. @type {string | null} */
let editing = null;
/** The keys as they were when the dialog opened. @type {Record<string, unknown>} */
let before = {};
/** @type {AbortController | undefined} */
let trial;

/** @param {Watch | null} watch */
export function edit(watch) {
  const shown = watch ?? BLANK;
  const every = shown.every_ms % 1000 ? `${shown.every_ms}ms` : `${shown.every_ms / 1000}s`;
  const { name, ask, type, text_color } = shown;
  const texts = { name, ask, type, every, text_color: text_color ?? "", choices: shown.choices.join("\n") };
  const types = find(form, "[name=type]", HTMLSelectElement);
  types.querySelector(".other")?.remove();
  // The file has types that the page cannot set up.
  if (![...types.options].some(({ value }) => value === type)) {
    types.add(Object.assign(new Option(type), { className: "other" }));
  }
  for (const [key, text] of Object.entries(texts)) field(key).value = text;
  editing = watch?.name ?? null;
  field("name").toggleAttribute("readonly", watch !== null);
  part(form, ".remove").hidden = watch === null;
  write(part(form, "h2"), watch ? `Edit ${watch.name}` : "New watch");
  stage.show(shown);
  region.set(shown.rect);
  before = watch ? keys() : {};
  showFields();
  showTrial("", "");
  complain("");
  dialog.showModal();
}

/** @param {string} name */
function field(name) {
  return /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
}

/** As the config file names them. Null leaves a key out. */
function keys() {
  const type = field("type").value;
  const choices = field("choices").value.split("\n").map((choice) => choice.trim());
  return {
    name: field("name").value.trim(),
    ...stage.target,
    rect: region.rect,
    every: field("every").value.trim() || null,
    ask: field("ask").value.trim(),
    type,
    choices: type === "choice" ? choices.filter(Boolean) : null,
    text_color: field("text_color").value.trim() || null,
  };
}

/** Only what the user changed, so that the rest stays as it is in the file. */
function change() {
  const changed = Object.entries(keys()).filter(([key, now]) => JSON.stringify(now) !== JSON.stringify(before[key]));
  return { watch: editing, keys: Object.fromEntries(changed) };
}

function onPicture() {
  region.size = stage.size;
  region.draw();
  showLoupe();
}

function onRegion() {
  sides.forEach((input, i) => (input.value = `${region.rect?.[i] ?? ""}`));
  showLoupe();
}

function showLoupe() {
  const scale = stage.picture.width / stage.size[0];
  const [x, y, width, height] = region.bounds.map((points) => Math.round(points * scale));
  loupe.show(stage.picture, [x, y, Math.min(width, stage.picture.width), Math.min(height, stage.picture.height)]);
}

function showFields() {
  part(form, ".for-choice").hidden = field("type").value !== "choice";
  const swatch = part(form, ".swatch").style;
  swatch.backgroundColor = "";
  swatch.backgroundColor = field("text_color").value;
}

/**
 * @param {string} value
 * @param {string} detail
 */
function showTrial(value, detail) {
  write(part(form, ".trial b"), value);
  write(part(form, ".trial small"), detail);
}

/** A message about a key starts with its name in backquotes. @param {string} message */
function complain(message) {
  write(problem, message);
  const key = /^`(\w+)`/.exec(message)?.[1];
  if (key) field(key)?.focus();
}

async function tryIt() {
  trial?.abort();
  const { signal } = (trial = new AbortController());
  complain("");
  showTrial("", "Reading…");
  try {
    /** @type {Answer} */
    const answer = await (await post("/api/trial", change(), signal)).json();
    const { value, text, confidence, cached, total_ms } = answer;
    const remark = value === null ? `nothing of this type in “${text}”` : `confidence ${percent(confidence)}`;
    showTrial(valueText(value), `${remark}, ${cached ? "cached" : `in ${duration(total_ms)}`}`);
  } catch (error) {
    if (signal.aborted) return;
    showTrial("", "");
    complain(reason(error));
  }
}

/** @param {Promise<unknown>} saved */
function finish(saved) {
  saved.then(
    () => dialog.close(),
    (error) => complain(reason(error)),
  );
}

for (const input of sides) {
  input.onchange = () => {
    const typed = sides.map(({ value }, i) => (value === "" ? region.bounds[i] : Math.round(Number(value))));
    region.set(/** @type {Rect} */ (typed.map((length, i) => (i < 2 ? length : Math.max(1, length)))));
  };
}
form.oninput = showFields;
form.onsubmit = (event) => {
  event.preventDefault();
  finish(post("/api/save", change()));
};
field("source").onchange = () => region.set(null);
part(form, ".everything").onclick = () => region.set(null);
part(form, ".try").onclick = tryIt;
part(form, ".cancel").onclick = () => dialog.close();
part(form, ".remove").onclick = () =>
  confirm(`Remove ${editing} from the config file?`) && finish(post("/api/remove", { watch: editing }));
dialog.onclose = () => {
  // The event comes late, and the dialog may be open again by then.
  if (dialog.open) return;
  stage.stop();
  trial?.abort();
};
