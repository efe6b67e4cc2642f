// A window's title, a watch's name and question, and a value all hold markup, and stay text.

import assert from "node:assert/strict";

import { drive } from "./support.js";

const MARKUP = '<marquee>"x"</marquee>';

await drive(async (page, browser) => {
  // No model can be relied on to answer with markup, so the test supplies the value.
  const reading = { id: 1, watch: MARKUP, value: MARKUP, captured_at: new Date(), served_by: "model", stale: false };
  await browser.route(/\/events/, (route) =>
    route.fulfill({ contentType: "text/event-stream", body: `data: ${JSON.stringify(reading)}\n\n` }),
  );
  await page.reload();
  for (const part of ["h2", ".source", ".ask", ".value"]) {
    await page.locator(`.card ${part}`, { hasText: MARKUP }).first().waitFor({ state: "attached" });
  }
  await page.getByRole("button", { name: "New watch" }).click();
  await page.locator("#editor").locator("option", { hasText: MARKUP }).waitFor({ state: "attached" });
  await page.keyboard.press("Escape");
  await page.locator("#share-all").click();
  const address = await page.locator("#address").inputValue();
  assert.equal(await page.locator("marquee").count(), 0);

  await page.goto(address);
  await page.locator(".value", { hasText: MARKUP }).waitFor();
  assert.equal(await page.locator("marquee").count(), 0);
});
