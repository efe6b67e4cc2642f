// The page: a card for each watch, kept current by the events and by the daemon's status.

import { Refused, get, rest, signIn } from "./api.js";
import { Card } from "./card.js";
import { arrange, find, part, reason, write } from "./dom.js";
import { edit } from "./editor.js";
import { percent } from "./format.js";
import { Live } from "./live.js";
import { tell } from "./notices.js";
import { showPast } from "./past.js";
import { share } from "./share.js";

/** @import { Status, WatchEvent } from "./types.js" */

/** Values come as events. Only counters, settings, alerts and the model's state wait this long. */
const STATUS_MS = 1000;

/** @type {Map<string, Card>} */
const cards = new Map();
const span = find(document, "#span", HTMLSelectElement);
/** @type {Status | undefined} */
let status;
/** It has the overlay's token, which outlasts the daemon. @type {Live | undefined} */
let live;
let refreshedAt = 0;

// Whether the ticket was good shows when the status is asked for.
const enter = () => signIn().catch(() => {});
await enter();
addEventListener("hashchange", enter);

part(document, "#new").onclick = part(document, "#first").onclick = () => edit(null);
part(document, "#share-all").onclick = () => status && share(status, [...cards.keys()]);
part(document, "#past-all").onclick = () => showPast([...cards.keys()], "");
span.onchange = () => cards.forEach((card) => card.plot.cover(Number(span.value)));
for (const button of document.querySelectorAll(".close")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}

for (;;) {
  if (!document.hidden || status?.notices.length) await refresh();
  await rest(STATUS_MS);
}

/** @param {WatchEvent} [event] */
function onEvent(event) {
  if (event?.event === "removed") cards.delete(event.watch);
  const names = event && "watch" in event ? [event.watch] : cards.keys();
  for (const name of names) cards.get(name)?.showSeen(live?.watches.get(name), live?.connected ?? false);
  if (event?.event === "changed") cards.get(event.watch)?.crop.outdate();
  // A browser slows the timers of a hidden page to one a minute, but not its events.
  if (status?.notices.length && Date.now() - refreshedAt > 2 * STATUS_MS) refresh();
}

async function refresh() {
  const [banner, model] = [part(document, "#banner"), part(document, "#model")];
  refreshedAt = Date.now();
  try {
    status = /** @type {Status} */ (await (await get("/api/status")).json());
    live ??= new Live(status.overlay_token, onEvent);
    write(banner, status.problem ?? status.config_error ?? "");
    document.body.dataset.view = status.watches.length ? "watches" : "empty";
    showModel(status);
    showWatches(status);
    tell(status.notices);
  } catch (error) {
    write(banner, error instanceof Refused ? "" : `${reason(error)} Trying again…`);
    model.dataset.state = "offline";
    write(part(model, "span"), "offline");
    if (error instanceof Refused) document.body.dataset.view = "locked";
  }
}

/** @param {Status} status */
function showModel({ model, model_state, loading, hardware, remote }) {
  const progress = loading?.total_bytes ? ` ${percent(loading.done_bytes / loading.total_bytes)}` : "";
  part(document, "#model").dataset.state = model_state;
  write(part(document, "#model b"), model.split("/").findLast(Boolean) ?? model);
  const device = hardware?.fallback ? `${hardware.device}, not the GPU: ${hardware.fallback}` : hardware?.device;
  const idle = model_state === "unloaded" ? "loads when needed" : model_state;
  write(part(document, "#model span"), loading ? loading.step + progress : (remote?.notice ?? device ?? idle));
}

/** @param {Status} now */
function showWatches(now) {
  const names = new Set(now.watches.map(({ name }) => name));
  for (const name of cards.keys()) if (!names.has(name)) cards.delete(name);
  const shown = now.watches.map((watch) => {
    let card = cards.get(watch.name);
    if (!card) {
      card = new Card(watch, {
        share: () => status && share(status, [watch.name]),
        past: () => showPast([...cards.keys()], watch.name),
      });
      card.plot.cover(Number(span.value));
      cards.set(watch.name, card);
    }
    card.showWatch(watch);
    card.showSeen(live?.watches.get(watch.name), live?.connected ?? false);
    return card.element;
  });
  arrange(part(document, "#cards"), shown);
}
