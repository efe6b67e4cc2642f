// Changes a watch by pointer, adds one by keyboard alone, and removes another.

import assert from "node:assert/strict";

import { card, drag, drive, picture, press, rect } from "./support.js";

await drive(async (page) => {
  const closed = () => page.locator("#editor").waitFor({ state: "hidden" });

  await press(card(page, "health"), "Edit");
  await picture(page, 400);
  await drag(page, 400, [90, 150], [80, 140]);
  assert.deepEqual(await rect(page), [10, 110, 140, 70], "moved");
  await drag(page, 400, [150, 180], [170, 250]);
  assert.deepEqual(await rect(page), [10, 110, 160, 90], "resized, up to the edge");
  await page.locator(".loupe canvas").click({ position: { x: 2, y: 2 } });
  assert.equal(await page.getByLabel("Text colour").inputValue(), "#181a22");

  await page.getByLabel("Look every").fill("soon");
  await page.keyboard.press("Enter");
  await page.locator("#editor").getByText('"soon" is not a time').waitFor();
  await page.getByLabel("Look every").fill("2s");
  await page.keyboard.press("Enter");
  await closed();

  await page.getByRole("button", { name: "New watch" }).focus();
  await page.keyboard.press("Enter");
  await picture(page, 640);
  for (const key of ["Tab", "ArrowRight", "ArrowRight", "Alt+ArrowUp", "Shift+ArrowDown"]) {
    await page.keyboard.press(key);
  }
  assert.deepEqual(await rect(page), [250, 179, 160, 130]);
  for (const { stops, typed } of [{ stops: 6, typed: "What is it?" }, { stops: 3, typed: "keys" }]) {
    for (let stop = 0; stop < stops; stop++) await page.keyboard.press("Tab");
    await page.keyboard.type(typed);
  }
  await page.keyboard.press("Enter");
  await press(card(page, "keys"), "Pause");
  await card(page, "keys").getByText("paused").waitFor();

  page.once("dialog", (question) => question.accept());
  await press(card(page, "ammo"), "Edit");
  await page.getByRole("button", { name: "Remove" }).click();
  await card(page, "ammo").waitFor({ state: "detached" });
});
