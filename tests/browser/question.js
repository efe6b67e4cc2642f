// From a question or a click to a watch, with no coordinate typed. Then an alert, a file, a new name and the past.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { card, drag, drive, photograph, picture, press, rect, save, shows } from "./support.js";

await drive(async (page) => {
  const answer = (/** @type {string} */ value) => page.locator(`.trial b:text-is("${value}")`).waitFor();
  const open = async (/** @type {string} */ button) => {
    await press(page, button);
    await page.getByLabel("Source").selectOption(JSON.stringify({ window: "Arcade", display: null, video: null }));
    await picture(page, 400);
  };
  await page.evaluate(() => {
    globalThis.Notification = new Proxy(Notification, { construct: (_, [title]) => ({ title: (document.title = title) }) });
  });

  await open("Add the first watch");
  await page.locator("[name=ask]").fill("What is my health?");
  await answer("87");
  assert.equal(await page.locator("[name=type]").inputValue(), "integer");
  await photograph(page, "question");
  const found = await rect(page);
  await drag(page, 400, [200, 118], [390, 195]);
  await page.locator("[name=ask]").fill("What number is shown?");
  await answer("30");
  await press(page, "Whole picture");
  await page.locator("[name=ask]").fill("What is my health?");
  await answer("87");
  assert.deepEqual(await rect(page), found);
  await page.getByLabel("Name", { exact: true }).fill("health");
  await page.getByLabel("Follow the value").check();
  await save(page);
  await shows(page, "health", "87");

  await open("New watch");
  await page.getByTitle("AMMO 30").click();
  await answer("30");
  await save(page);
  await shows(page, "ammo", "30");

  await press(card(page, "health"), "Alerts");
  const dialog = page.locator("#alerts");
  await press(dialog, "New alert");
  await dialog.getByLabel("Below").fill("low");
  await press(dialog, "Save alert");
  await dialog.getByText("Type a number").waitFor();
  await dialog.getByLabel("Below").fill("25");
  await press(dialog, "Save alert");
  await dialog.getByText("Has not fired").waitFor();
  await press(dialog, "New file");
  await dialog.getByLabel("File name").fill("../../../../.profile");
  await press(dialog, "Save file");
  await dialog.getByText("Needs a name of letters").waitFor();
  await dialog.getByLabel("File name").fill("health");
  await press(dialog, "Save file");
  await dialog.getByText(/^Written/).waitFor();
  await press(dialog.locator(".mirrors"), "Test");
  await dialog.getByText("The file holds “87”.").waitFor();
  await press(dialog.locator(".alerts"), "Test");
  await page.waitForFunction(() => document.title === "health: 87");
  console.log("lower the health");
  await page.waitForFunction(() => document.title === "health: 21");
  await dialog.getByText(/^Fired/).waitFor();
  await photograph(page, "alerts");
  await press(dialog, "Close");

  await press(page, "Past readings");
  await page.getByLabel("Search").fill("21");
  await page.waitForFunction(() => document.querySelectorAll("tbody tr").length === 1);
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export CSV")]);
  assert.match(await readFile(await download.path(), "utf8"), /^id,watch,.*\n\d+,health,\d+,[^,]+,21,21,ocr,.*\n$/);
  await page.getByLabel("Until").fill("2020-01-01T00:00");
  await page.getByText("No readings were found.").waitFor();
  await press(page, "Close");

  await press(card(page, "ammo"), "Correct");
  await page.getByLabel("All that this picture says").fill("38");
  await press(page, "Teach");
  await shows(page, "ammo", "38");

  for (const [name, next] of [["health", "life"], ["ammo", "shells"]]) {
    await press(card(page, name), "Edit");
    await page.getByLabel("Name", { exact: true }).fill(next);
    await save(page);
  }
  await shows(page, "life", "21");
  await shows(page, "shells", "38");
});
