// The dialog in which a misreading is corrected, which teaches the watch.

import { paint, post } from "./api.js";
import { field, find } from "./dom.js";
import { clear, complain } from "./problems.js";

const dialog = find(document, "#correction", HTMLDialogElement);
const form = find(dialog, "form", HTMLFormElement);

/**
 * The picture stands still, so that the text is taught for the pixels that the user sees.
 * @param {string} watch
 * @param {string} misread
 */
export async function correct(watch, misread) {
  const frozen = await post("/api/misread", { watch });
  await paint(find(form, "canvas", HTMLCanvasElement), frozen);
  const text = Object.assign(field(form, "text"), { value: misread });
  form.onsubmit = (event) => {
    event.preventDefault();
    post("/api/teach", { watch, picture: Number(frozen.headers.get("picture")), text: text.value }).then(
      () => dialog.close(),
      (error) => complain(form, error),
    );
  };
  clear(form);
  dialog.showModal();
  text.select();
}
