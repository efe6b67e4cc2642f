// Every type with its keys, errors beside their fields in a narrow window, and a form that is not lost.

import assert from "node:assert/strict";

import { card, drive, photograph, picture, press, rect, save } from "./support.js";

const SCHEMA = '{"type":"object","properties":{"a":{"type":"integer"}}}';

await drive(async (page) => {
  const editor = page.locator("#editor");
  const set = async (/** @type {Record<string, string | undefined>} */ keys) => {
    for (const [name, value = ""] of Object.entries(keys)) {
      const control = editor.locator(`[name=${name}]`);
      if (await control.evaluate((it) => it instanceof HTMLSelectElement)) await control.selectOption(value);
      else await control.fill(value);
    }
  };
  await page.setViewportSize({ width: 380, height: 640 });

  // A client has moved this watch to another window, and the editor both shows and saves that one.
  await press(card(page, "health"), "Edit");
  await picture(page, 200);
  await editor.getByText("More settings").click();
  await set({ type: "number", min: "5", max: "2", decimal: ",", task: "read" });
  await press(page, "Save");
  const complaint = editor.locator(".pair:has([name=max][aria-invalid]) + .problem");
  assert.equal(await complaint.textContent(), "2 is below “Lowest”, 5");
  const place = await complaint.boundingBox();
  assert(place && place.y >= 0 && place.y + place.height <= 640);
  await photograph(page, "narrow");

  const before = await rect(page);
  await set({ x: "21" });
  await page.keyboard.press("Enter");
  assert.deepEqual(await rect(page), [21, ...before.slice(1)]);
  for (let times = 0; times < 2; times++) {
    await Promise.all([page.waitForEvent("dialog").then((it) => it.dismiss()), page.keyboard.press("Escape")]);
  }
  await set({ max: "99.5" });
  await save(page);

  const kinds = [
    { name: "bar", type: "bar", direction: "up", fill_color: "#00ff00" },
    { name: "clock", type: "duration", max: "600" },
    { name: "code", type: "", pattern: "[A-Z]+" },
    { name: "fields", type: "json", schema: SCHEMA },
    { name: "mode", type: "choice", choices: "on\noff" },
  ];
  for (const keys of kinds) {
    await press(page, "New watch");
    // The bound is dropped along with its type.
    await set({ type: "integer", max: "7" });
    await set({ ask: "What is it?", every: "", ...keys });
    await save(page);
  }

  for (const [name, label] of [["right", "Twin – Test (2 of 2 from the left)"], ["stream", "A video stream or file…"]]) {
    await press(page, "New watch");
    await page.getByLabel("Source").selectOption({ label });
    if (name === "stream") {
      await set({ video: "clip.mp4" });
      await page.keyboard.press("Enter");
    }
    await picture(page, name === "stream" ? 320 : 120);
    await set({ name, ask: "Why?", every: "" });
    await save(page);
  }

  page.once("dialog", (question) => question.accept());
  await press(card(page, "ammo"), "Alerts");
  await page.getByText("runs a program, so it is changed only in the config file").waitFor();
  assert.equal(await page.locator("#alerts .alerts li").getByRole("button").count(), 0);
  await press(page, "Close");
  await press(card(page, "ammo"), "Edit");
  await press(page, "Remove");
  await card(page, "ammo").waitFor({ state: "detached" });
});
