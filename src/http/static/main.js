// The page: a card for each watch, kept current by the events and by the daemon's status.

import { Refused, get, signIn, token } from "./api.js";
import { Card } from "./card.js";
import { arrange, find, part, reason, write } from "./dom.js";
import { edit } from "./editor.js";
import { percent } from "./format.js";
import { Live } from "./live.js";
import { share } from "./share.js";

/** @import { Status, WatchEvent } from "./types.js" */

/** Values come as events. Only counters, settings and the model's state wait this long. */
const STATUS_MS = 1000;

/** @type {Map<string, Card>} */
const cards = new Map();
const span = find(document, "#span", HTMLSelectElement);
/** @type {Status | undefined} */
let status;

// Whether the ticket was good shows when the status is asked for.
await signIn().catch(() => {});
const signedInWith = token();
const live = new Live(signedInWith, onEvent);

part(document, "#new").onclick = part(document, "#first").onclick = () => edit(null);
part(document, "#share-all").onclick = () => status && share(status, [...cards.keys()]);
span.onchange = () => cards.forEach((card) => card.plot.load(Number(span.value)));
addEventListener("hashchange", () => location.reload());
addEventListener("storage", () => token() !== signedInWith && location.reload());

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((rested) => setTimeout(rested, STATUS_MS));
}

/** @param {WatchEvent} [event] */
function onEvent(event) {
  const names = event && "watch" in event ? [event.watch] : cards.keys();
  for (const name of names) cards.get(name)?.showSeen(live.watches.get(name), live.connected);
  if (event?.event === "changed") cards.get(event.watch)?.crop.outdate();
}

async function refresh() {
  const banner = part(document, "#banner");
  try {
    status = /** @type {Status} */ (await (await get("/api/status")).json());
    write(banner, status.problem ?? status.config_error ?? "");
    document.body.dataset.view = status.watches.length ? "watches" : "empty";
    showModel(status);
    showWatches(status);
  } catch (error) {
    write(banner, error instanceof Refused ? "" : reason(error));
    if (error instanceof Refused) document.body.dataset.view = "locked";
  }
}

/** @param {Status} status */
function showModel({ model, model_state, loading, hardware, remote }) {
  const progress = loading?.total_bytes ? ` ${percent(loading.done_bytes / loading.total_bytes)}` : "";
  part(document, "#model").dataset.state = model_state;
  write(part(document, "#model b"), model.split("/").findLast(Boolean) ?? model);
  const device = hardware?.fallback ? `${hardware.device}, not the GPU: ${hardware.fallback}` : hardware?.device;
  write(part(document, "#model span"), loading ? loading.step + progress : (remote?.notice ?? device ?? model_state));
}

/** @param {Status} now */
function showWatches(now) {
  const names = new Set(now.watches.map(({ name }) => name));
  for (const name of cards.keys()) if (!names.has(name)) cards.delete(name);
  const shown = now.watches.map((watch) => {
    let card = cards.get(watch.name);
    if (!card) {
      card = new Card(watch, () => status && share(status, [watch.name]));
      card.plot.load(Number(span.value));
      cards.set(watch.name, card);
    }
    card.showWatch(watch, now.config !== null);
    card.showSeen(live.watches.get(watch.name), live.connected);
    return card.element;
  });
  arrange(part(document, "#cards"), shown);
}
