// From an empty page to a live overlay, with a model that can read.

import assert from "node:assert/strict";

import { drag, drive, photograph, picture, rect } from "./support.js";

await drive(async (page, browser) => {
  await page.getByRole("button", { name: "Add the first watch" }).click();
  assert.equal(new URL(page.url()).hash, "");
  await page.getByLabel("Source").selectOption({ label: "Arcade – Test" });
  await picture(page, 400);
  await drag(page, 400, [20, 120], [160, 190]);
  assert.deepEqual(await rect(page), [20, 120, 140, 70]);
  await page.getByLabel("Name", { exact: true }).fill("health");
  await page.locator("[name=ask]").fill("What number is shown?");
  await page.locator("[name=type]").selectOption("integer");
  await page.getByLabel("Look every").fill("100ms");
  assert.equal(await page.locator(".trial b:not(:empty)").textContent(), "87");
  await photograph(page, "editor");
  await page.getByRole("button", { name: "Save", exact: true }).click();

  const card = page.getByRole("article", { name: "health" });
  await card.getByRole("button", { name: "Overlay" }).click();
  const overlay = await browser.newPage();
  await overlay.goto(await page.locator("#address").inputValue());
  await page.bringToFront();
  await page.keyboard.press("Escape");

  for (const value of ["87", "21", "15"]) {
    await page.locator(`.card[data-state=live] .value:text-is("${value}")`).waitFor();
    await overlay.locator(`.watch[data-watch=health]:not([data-stale]) .value:text-is("${value}")`).waitFor();
    console.log(`saw ${value}`);
  }

  // The example's bar is 180 pixels long at 100, and the rest of the overlay is see-through.
  await overlay.waitForFunction(() => {
    const watch = document.querySelector(".watch");
    return watch && getComputedStyle(watch, "::after").width === "27px";
  });
  assert.equal(await overlay.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgba(0, 0, 0, 0)");
  await photograph(overlay, "overlay");

  // After a reload, only the history can know of the earlier values.
  await page.reload();
  for (const extreme of ["15", "87"]) await card.locator(".chart text", { hasText: new RegExp(`^\\s*${extreme}\\s*$`) }).waitFor();
  await card.locator('.crop canvas[width="140"][height="70"]').waitFor();
  assert.equal(await card.locator("[data-saving=answers]").getAttribute("title"), "1 of 3 readings were cached");
  await photograph(page, "light");
  await page.emulateMedia({ colorScheme: "dark" });
  await photograph(page, "dark");
});
