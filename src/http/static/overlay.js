// The overlay: values alone, with what a style sheet needs to know as attributes.

import { arrange, part, stamp, write } from "./dom.js";
import { valueText } from "./format.js";
import { Live } from "./live.js";

const query = new URLSearchParams(location.search);
const token = query.get("token") ?? "";
const named = [...new Set(query.getAll("watch"))];
/** @type {Map<string, HTMLElement>} */
let shown = new Map();

const href = `/custom.css?${new URLSearchParams({ token })}`;
document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));

const live = new Live(token, draw);
draw();

function draw() {
  const names = named.length ? named : [...live.watches.keys()].sort();
  shown = new Map(names.map((name) => [name, shown.get(name) ?? stamp("#watch")]));
  for (const [name, element] of shown) {
    const seen = live.watches.get(name);
    const value = seen?.reading?.value ?? null;
    element.dataset.watch = name;
    element.dataset.state = live.connected ? (seen?.state ?? "missing") : "offline";
    element.dataset.value = value === null ? "" : valueText(value);
    element.toggleAttribute("data-stale", !seen?.fresh);
    element.style.setProperty("--value", typeof value === "number" ? `${value}` : "");
    write(part(element, ".name"), name);
    write(part(element, ".value"), valueText(value));
  }
  arrange(part(document, "main"), [...shown.values()]);
}
