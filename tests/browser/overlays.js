// Many overlays in one browser, as in OBS, through a restart of the daemon.

import assert from "node:assert/strict";

import { drive } from "./support.js";

/** More than a browser has connections for one host. */
const OVERLAYS = 7;

await drive(async (first, browser) => {
  const overlays = [first];
  const all = (/** @type {string} */ selector) => Promise.all(overlays.map((it) => it.locator(selector).waitFor()));
  while (overlays.length < OVERLAYS) {
    const overlay = await browser.newPage();
    await overlay.goto(`${first.url()}&watch=health`);
    overlays.push(overlay);
  }
  const fresh = "[data-watch=health][data-state=live]:not([data-stale])";
  await all(fresh);
  assert.deepEqual(await overlays[1].locator(".name").allTextContents(), ["health"]);
  assert.deepEqual(await first.locator(".name").allTextContents(), ["ammo", "health"]);

  // This is how OBS adds custom CSS.
  await first.addStyleTag({ content: "body { color: rgb(1, 2, 3) }" });
  assert.equal(await first.evaluate(() => getComputedStyle(document.body).color), "rgb(1, 2, 3)");

  // The first overlay holds the shared connection, so closing it makes another take over.
  await overlays.shift()?.close();
  console.log("stop the daemon");
  await all("[data-state=offline][data-stale]");
  console.log("start the daemon");
  await all(fresh);
});
