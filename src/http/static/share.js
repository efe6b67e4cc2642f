// The dialog that gives an overlay's address.

import { post } from "./api.js";
import { find, part, reason, stamp, write } from "./dom.js";

const dialog = find(document, "#share", HTMLDialogElement);
const address = find(dialog, "#address", HTMLInputElement);
const note = part(dialog, ".note");

/**
 * @param {import("./types.js").Status} status
 * @param {string[]} chosen
 */
export function share(status, chosen) {
  const choices = status.watches.map(({ name }) => {
    const label = stamp("#choice");
    Object.assign(find(label, "input", HTMLInputElement), { value: name, checked: chosen.includes(name) });
    write(part(label, "span"), name);
    return label;
  });
  const show = () => {
    const ticked = choices.map((label) => find(label, "input", HTMLInputElement)).filter((box) => box.checked);
    const query = new URLSearchParams([...ticked.map((box) => ["watch", box.value]), ["token", status.overlay_token]]);
    address.value = find(dialog, "a", HTMLAnchorElement).href = `${location.origin}/overlay?${query}`;
    write(note, ticked.length ? "" : "With none ticked, it shows all watches, later ones too.");
  };
  part(dialog, ".choices").replaceChildren(...choices);
  part(dialog, ".choices").onchange = show;
  show();
  post("/api/share", {}).catch((error) => write(note, reason(error)));
  dialog.showModal();
}

/**
 * @param {Promise<unknown>} work
 * @param {string} done
 */
async function report(work, done) {
  write(note, await work.then(() => done, reason));
}

address.onfocus = () => address.select();
part(dialog, ".copy").onclick = () => report(navigator.clipboard.writeText(address.value), "Copied.");
