// The dialog of past readings: a table that can be searched, and exported as CSV.

import { get, rest } from "./api.js";
import { field, find, part, reason, write } from "./dom.js";
import { percent, valueText } from "./format.js";

/** @import { Reading } from "./types.js" */

/** The daemon's own number of readings in a page. */
const PAGE = 100;
const PAUSE_MS = 200;

const dialog = find(document, "#past", HTMLDialogElement);
const form = find(dialog, "form", HTMLFormElement);
const [rows, more, note] = ["tbody", ".more", ".note"].map((selector) => part(dialog, selector));
let loading = new AbortController();

/**
 * @param {string[]} names
 * @param {string} chosen one of them, or empty for all
 */
export function showPast(names, chosen) {
  const options = names.map((name) => new Option(name, name));
  find(form, "select", HTMLSelectElement).replaceChildren(new Option("All watches", ""), ...options);
  field(form, "watch").value = chosen;
  rows.replaceChildren();
  dialog.showModal();
  load(null);
}

function filter() {
  const [watch, words, since, until] = ["watch", "words", "since", "until"].map((name) => field(form, name).value || null);
  return { watch, words, since: since && new Date(since).getTime(), until: until && new Date(until).getTime() };
}

/** @param {number | null} before_id for the next page */
async function load(before_id) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  try {
    await rest(before_id === null ? PAUSE_MS : 0);
    /** @type {Reading[]} */
    const readings = await (await get("/api/readings", { ...filter(), before_id }, signal)).json();
    if (before_id === null) rows.replaceChildren();
    rows.append(...readings.map(row));
    more.hidden = readings.length < PAGE;
    more.onclick = () => load(readings[readings.length - 1].id);
    write(note, rows.children.length ? "" : "No readings were found.");
  } catch (error) {
    if (signal.aborted) return;
    rows.replaceChildren();
    write(note, reason(error));
  }
}

/** @param {Reading} reading */
function row({ captured_at, watch, value, added, confidence, served_by }) {
  const shown = added === undefined ? valueText(value) : `+ ${added}`;
  const line = document.createElement("tr");
  for (const text of [new Date(captured_at).toLocaleString(), watch, shown, percent(confidence), served_by]) {
    line.insertCell().textContent = text;
  }
  return line;
}

async function download() {
  const href = URL.createObjectURL(await (await get("/api/readings.csv", filter())).blob());
  Object.assign(document.createElement("a"), { href, download: "readings.csv" }).click();
  URL.revokeObjectURL(href);
}

form.oninput = () => load(null);
form.onsubmit = (event) => event.preventDefault();
part(dialog, ".export").onclick = () => download().catch((error) => write(note, reason(error)));
