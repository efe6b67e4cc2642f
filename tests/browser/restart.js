// A pause, a plot, an overlay's address and a filled form, through a restart of the daemon.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { card, drive, press, shows } from "./support.js";

await drive(async (page, browser) => {
  const lines = (/** @type {number} */ count) =>
    page.waitForFunction((count) => {
      const drawn = document.querySelectorAll('[aria-label=health] .chart polyline[stroke-width="2"]');
      return drawn.length === count;
    }, count);
  await shows(page, "health", "87");
  await lines(1);
  await press(card(page, "health"), "Pause");
  await card(page, "health").getByRole("button", { name: "Resume" }).waitFor();
  await page.waitForTimeout(1000);
  await press(card(page, "health"), "Resume");
  await lines(2);

  await press(card(page, "ammo"), "Pause");
  await card(page, "ammo").getByRole("button", { name: "Resume" }).waitFor();
  await press(card(page, "health"), "Overlay");
  const overlay = await browser.newPage();
  await overlay.goto(await page.locator("#address").inputValue());
  await page.bringToFront();
  await press(page, "Close");
  await press(card(page, "ammo"), "Edit");
  await page.getByLabel("Look every").fill("3s");

  console.log("stop the daemon");
  await page.locator("#model[data-state=offline]").waitFor();
  await press(page, "Save");
  await page.getByText("This is saved as soon as it does.").waitFor();
  console.log("start the daemon");
  await overlay.locator("[data-watch=health][data-state=live]:not([data-stale])").waitFor();
  await page.getByText("The daemon has restarted.").waitFor();
  console.log("open the page");
  let address = "";
  while (!address) address = await readFile(`${process.env.FOLDER}/address`, "utf8").catch(() => page.waitForTimeout(100).then(() => ""));
  await (await browser.newPage()).goto(address);
  await page.bringToFront();
  await page.locator("#editor").waitFor({ state: "hidden" });
  await card(page, "ammo").getByText("paused").waitFor();

  await lines(3);
  const chart = card(page, "health").locator(".chart");
  const { width } = (await chart.boundingBox()) ?? { width: 0 };
  await chart.hover({ position: { x: width - 1, y: 40 } });
  assert.equal(await card(page, "health").locator(".tip b").textContent(), "87");
});
