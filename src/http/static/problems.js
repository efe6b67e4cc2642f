// Shows the daemon's refusal of a form beside the field that it is about, in the page's own words.

import { part, reason, write } from "./dom.js";

/** The fields that stand for a key of another name. @type {Record<string, string | undefined>} */
const FIELDS = { display: "source", rect: "x" };

/** The daemon's messages that speak of the config file. @type {[RegExp, string][]} */
const REWORDED = [
  [/^`name`: every watch needs one/, "Give the watch a name."],
  [/^`name`: (an earlier watch|another watch).*/s, "Another watch has this name."],
  [/^`ask`: every watch needs a question/, "Type a question."],
  [/^`choices`: type = .*/s, "List the choices, one a line."],
  [/^`schema`: type = .*/s, "Describe the fields with a JSON schema."],
  [/^`rect`: "auto" finds only.*/s, "Only a written text, number, time or choice can be followed. Drag a rectangle."],
  [/^`ignore`: .*/s, "The boxes that this watch ignores no longer fit its rectangle."],
  [/^`focus`: .*/s, "This works only if the model answers."],
  [/^`(window|video)`: (is empty|needs a stream's).*/s, "Fill this in."],
  [/^`(above|below)`: needs a watch.*/s, "An alert that compares numbers needs a watch that gives one."],
  [/^`equals`: the watch's type needs (.*), not .*/s, "An alert for one value needs $1 here."],
  [/^`below`: no value is both.*/s, "No value is both above the one and below the other. Make two alerts."],
  [/^`run`: .*/s, "Give the address to post to."],
  [/^`watch`: .*/s, "Edit and save this watch first, so that it lasts."],
  [/^`file`: an earlier mirror.*/s, "Another file has this name."],
];

/**
 * @param {HTMLFormElement} form
 * @param {string} message
 */
export function reword(form, message) {
  const known = REWORDED.find(([pattern]) => pattern.test(message));
  if (known) return message.replace(...known);
  const label = (/** @type {string} */ key) => controlOf(form, key)?.closest("label")?.firstChild?.textContent?.trim();
  const text = message.replace(/^`\w+`: /, "").replace(/`([^`]+)`/g, (_, key) => `“${label(key) || key}”`);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} error
 * @param {string} [otherwise] the field for a key that the form does not have
 */
export function complain(form, error, otherwise) {
  clear(form);
  const [message, key] = [reason(error), /^`(\w+)`/.exec(reason(error))?.[1]];
  const control = key === undefined ? undefined : (controlOf(form, key) ?? controlOf(form, otherwise ?? ""));
  const note = Object.assign(document.createElement("p"), { className: "problem", id: "complaint", role: "alert" });
  write(note, reword(form, message));
  if (control && !control.closest("[hidden]")) {
    control.closest("details")?.setAttribute("open", "");
    (control.closest(".pair, .sides") ?? control.closest("label") ?? control).after(note);
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-errormessage", note.id);
    control.focus();
  } else {
    part(form, ".actions").before(note);
  }
  note.scrollIntoView({ block: "center" });
}

/** @param {HTMLFormElement} form */
export function clear(form) {
  document.querySelector("#complaint")?.remove();
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
}

/**
 * @param {HTMLFormElement} form
 * @param {string} key
 */
function controlOf(form, key) {
  const control = form.elements.namedItem(FIELDS[key] ?? key);
  return control instanceof HTMLElement ? control : undefined;
}
