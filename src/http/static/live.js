// The daemon's events, and what they say of each watch.
//
// A browser opens only six connections to a host, and all the sources of an OBS scene are one
// browser. So the tab that holds a lock listens, and passes everything on to the others.

/** @import { Seen, WatchEvent } from "./types.js" */
/** @typedef {{ happened: WatchEvent } | { known: Map<string, Seen>, connected: boolean }} News */

/** Three heartbeats. */
const SILENCE_MS = 15_000;
const RETRY_MS = 1000;

export class Live {
  /** @type {Map<string, Seen>} */
  watches = new Map();
  connected = false;
  #notify;
  #channel;
  /** @type {EventSource | undefined} */
  #source;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #silence;

  /**
   * @param {string} token
   * @param {(event?: WatchEvent) => void} notify has no event when anything may have changed
   */
  constructor(token, notify) {
    const name = `events ${token}`;
    this.#notify = notify;
    this.#channel = new BroadcastChannel(name);
    this.#channel.onmessage = ({ data }) => {
      if (data !== "joined") this.#learn(data);
      else if (this.#source) this.#channel.postMessage({ known: this.watches, connected: this.connected });
    };
    this.#channel.postMessage("joined");
    navigator.locks.request(name, async () => {
      for (;;) {
        this.#share({ known: this.#stale(), connected: false });
        await this.#listen(token);
      }
    });
  }

  /** Returns when it is time to try again. @param {string} token */
  async #listen(token) {
    const source = (this.#source = new EventSource(`/events?${new URLSearchParams({ token })}`));
    source.onopen = () => this.#share({ known: this.watches, connected: true });
    source.onmessage = ({ data }) => this.#share({ happened: JSON.parse(data) });
    await new Promise((broken) => (source.onerror = broken));
    source.close();
    this.#share({ known: this.#stale(), connected: false });
    await new Promise((rested) => setTimeout(rested, RETRY_MS));
  }

  /** @param {News} news */
  #share(news) {
    this.#channel.postMessage(news);
    this.#learn(news);
  }

  /** @param {News} news */
  #learn(news) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.#lose(), SILENCE_MS);
    if ("happened" in news) {
      this.connected = true;
      apply(this.watches, news.happened);
      this.#notify(news.happened);
    } else {
      ({ known: this.watches, connected: this.connected } = news);
      this.#notify();
    }
  }

  #lose() {
    this.#learn({ known: this.#stale(), connected: false });
    this.#source?.dispatchEvent(new Event("error"));
  }

  #stale() {
    return new Map([...this.watches].map(([name, seen]) => [name, { ...seen, fresh: false }]));
  }
}

/**
 * @param {Map<string, Seen>} watches
 * @param {WatchEvent} event
 */
function apply(watches, event) {
  /** @type {(name: string, change: Partial<Seen>) => void} */
  const update = (name, change) =>
    watches.set(name, { state: "starting", reading: null, fresh: false, ...watches.get(name), ...change });
  switch (event.event) {
    case undefined:
      return update(event.watch, { reading: event, fresh: !event.stale });
    case "changed":
      return update(event.watch, { fresh: false });
    case "capture":
      return update(event.watch, { state: event.state, fresh: false });
    case "removed":
      return watches.delete(event.watch);
    case "heartbeat": {
      const before = new Map(watches);
      watches.clear();
      for (const { watch, state, fresh, reading_id } of event.watches) {
        const reading = before.get(watch)?.reading;
        update(watch, reading?.id === reading_id ? { state, fresh, reading } : { state });
      }
    }
  }
}
