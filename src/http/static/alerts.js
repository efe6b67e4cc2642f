// The dialog for one watch's alerts and mirror files.

import { get, post, rest } from "./api.js";
import { arrange, field, find, part, reason, stamp, write } from "./dom.js";
import { fill, read, showFor } from "./fields.js";
import { ago } from "./format.js";
import { askPermission } from "./notices.js";
import { clear, complain } from "./problems.js";

/** @import { Rule, Watch } from "./types.js" */

const REFRESH_MS = 1000;

const dialog = find(document, "#alerts", HTMLDialogElement);
/** @type {Watch | undefined} */
let watch;

/** The list of one kind of rule, and the form in which one is made or changed. */
class Rules {
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #revision = "";
  #kind;
  #section;

  /**
   * @param {"alerts" | "mirrors"} kind
   * @param {(rule: Rule) => [title: string, state: string]} describe
   * @param {(form: HTMLFormElement, rule?: Rule) => () => Record<string, unknown>} prepare fills the form, and gives its reader
   */
  constructor(kind, describe, prepare) {
    this.#kind = kind;
    this.#section = part(dialog, `.${kind}`);
    this.form = find(this.#section, "form", HTMLFormElement);
    this.describe = describe;
    this.prepare = prepare;
    part(this.#section, ".add").onclick = () => this.#edit();
    part(this.form, ".cancel").onclick = () => (this.form.hidden = true);
  }

  reset() {
    this.form.hidden = true;
    this.#rows.clear();
    part(this.#section, "ul").replaceChildren();
    write(part(this.#section, ".outcome"), "");
  }

  async refresh() {
    /** @type {{ revision: string, rules: Rule[] }} */
    const { revision, rules } = await (await get(`/api/${this.#kind}`)).json();
    this.#revision = revision;
    const own = rules.filter((rule) => rule.watch === watch?.name);
    this.#rows = new Map(own.map(({ index }) => [index, this.#rows.get(index) ?? stamp("#rule")]));
    for (const rule of own) this.#show(rule, /** @type {HTMLElement} */ (this.#rows.get(rule.index)));
    arrange(part(this.#section, "ul"), [...this.#rows.values()]);
  }

  /**
   * @param {Rule} rule
   * @param {HTMLElement} row
   */
  #show(rule, row) {
    const [title, state] = this.describe(rule);
    write(part(row, "b"), title);
    write(part(row, "small"), state);
    write(part(row, ".problem"), rule.error);
    part(row, ".buttons").hidden = rule.is_locked === true;
    const about = { revision: this.#revision, index: rule.index };
    part(row, ".edit").onclick = () => this.#edit(rule);
    part(row, ".remove").onclick = () => this.#report(post(`/api/${this.#kind}`, about).then(() => "Removed."));
    part(row, ".test").onclick = () => {
      if (rule.keys.notify) askPermission();
      const tested = post(`/api/${this.#kind}/test`, about).then((response) => response.text());
      this.#report(tested.then((text) => (this.#kind === "mirrors" ? `The file holds “${text}”.` : "Sent the last reading.")));
    };
  }

  /** @param {Rule} [rule] */
  #edit(rule) {
    const about = { revision: this.#revision, index: rule?.index };
    const keys = this.prepare(this.form, rule);
    clear(this.form);
    this.form.hidden = false;
    part(this.form, "input:not([hidden] *, :disabled)").focus();
    this.form.onsubmit = async (event) => {
      event.preventDefault();
      try {
        await post(`/api/${this.#kind}`, { ...about, keys: { ...(rule ? {} : { watch: watch?.name }), ...keys() } });
        this.form.hidden = true;
        this.#report(Promise.resolve("Saved."));
      } catch (error) {
        complain(this.form, error, "post");
      }
    };
  }

  /** @param {Promise<string>} work */
  async #report(work) {
    const outcome = await work.catch(reason);
    await this.refresh().catch(() => {});
    write(part(this.#section, ".outcome"), outcome);
  }
}

/** @type {(verb: string, time?: string | null) => string} */
const last = (verb, time) => (time ? `${verb} ${ago(Date.parse(time))}` : "");

const alerts = new Rules(
  "alerts",
  ({ condition, action, is_locked, fired_at, failed_at }) => {
    const locked = is_locked ? "runs a program, so it is changed only in the config file" : "";
    const state = [last("Fired", fired_at) || "Has not fired", last("failed", failed_at), locked];
    return [`On ${condition?.replace(/^(above|below)/, "a value $1")}, ${action}`, state.filter(Boolean).join(", ")];
  },
  (form, rule) => {
    const [action, address] = [field(form, "action"), field(form, "post")];
    const posted = rule !== undefined && !rule.keys.notify;
    fill(form, rule?.keys ?? {});
    showFor(form, watch?.type ?? "");
    action.value = posted ? "post" : "notify";
    address.value = "";
    address.placeholder = posted ? "Leave empty to keep the address" : "https://example.com/hook";
    action.onchange = () => (part(form, ".for-post").hidden = action.value !== "post");
    action.dispatchEvent(new Event("change"));
    return () => {
      const keys = read(form);
      // The file may have the same value without quotes.
      if (keys.equals === `${rule?.keys.equals}`) delete keys.equals;
      if (action.value === "post") return { ...keys, notify: null, post: address.value.trim() || undefined };
      askPermission();
      return { ...keys, notify: true, post: null };
    };
  },
);

const mirrors = new Rules(
  "mirrors",
  ({ keys, written_at }) => [`${keys.file}`, last("Written", written_at) || "Not written yet"],
  (form, rule) => {
    fill(form, rule?.keys ?? { file: watch?.name });
    field(form, "file").disabled = rule !== undefined;
    return () => (rule ? { stale: read(form).stale } : read(form));
  },
);

let showing = new AbortController();

/** @param {Watch} shown */
export async function showAlerts(shown) {
  watch = shown;
  write(part(dialog, "h2"), `Alerts and files of ${shown.name}`);
  alerts.reset();
  mirrors.reset();
  dialog.showModal();
  showing.abort();
  const { signal } = (showing = new AbortController());
  for (; dialog.open && !signal.aborted; await rest(REFRESH_MS)) {
    write(part(dialog, ":scope > div > .problem"), await Promise.all([alerts.refresh(), mirrors.refresh()]).then(() => "", reason));
  }
}
