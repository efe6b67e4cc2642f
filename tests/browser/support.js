// Drives the Chromium on PATH. `tests/it/page.rs` runs these scripts, and plays the screen's part.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

/** @import { BrowserContext, Page } from "playwright-core" */

/** Only a failing test waits this long. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 300_000);

const [address, screenshots] = process.argv.slice(2);

/**
 * Fails on any uncaught error, and on anything that a page's policy had to block.
 * @param {(page: Page, browser: BrowserContext) => Promise<void>} scenario
 */
export async function drive(scenario) {
  const places = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = places.find((place) => existsSync(place));
  assert(executablePath, "the tests need chromium on PATH");
  const browser = await chromium.launch({
    executablePath,
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-gpu", "--disable-quic"],
    timeout: PATIENCE_MS,
  });
  /** @type {string[]} */
  const faults = [];
  try {
    const context = await browser.newContext({ viewport: { width: 1200, height: 720 }, permissions: ["notifications"] });
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => faults.push(error.error().stack ?? ""));
    context.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    const page = await context.newPage();
    await page.goto(address);
    await scenario(page, context).catch(async (error) => {
      await photograph(page, "failure");
      throw error;
    });
  } finally {
    await browser.close();
    assert.deepEqual(faults, []);
  }
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function photograph(page, name) {
  return page.screenshot({ path: join(screenshots, `${name}.png`), omitBackground: true });
}

/**
 * Drags over the editor's picture of a source that is `width` points wide.
 * @param {Page} page
 * @param {number} width
 * @param {number[]} from
 * @param {number[]} to
 */
export async function drag(page, width, from, to) {
  const frame = await page.locator(".frame").boundingBox();
  assert(frame);
  const moveTo = (/** @type {number[]} */ [x, y]) =>
    page.mouse.move(frame.x + (x * frame.width) / width, frame.y + (y * frame.width) / width, { steps: 3 });
  await moveTo(from);
  await page.mouse.down();
  await moveTo(to);
  await page.mouse.up();
}

/** The editor's x, y, width and height. @param {Page} page */
export function rect(page) {
  const sides = ["x", "y", "width", "height"];
  return Promise.all(sides.map(async (side) => Number(await page.locator(`[name=${side}]`).inputValue())));
}

/**
 * Waits for the editor's picture of a source that is `width` pixels wide.
 * @param {Page} page
 * @param {number} width
 */
export function picture(page, width) {
  return page.locator(`.frame canvas[width="${width}"]`).waitFor();
}

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
export const card = (page, name) => page.getByRole("article", { name, exact: true });

/**
 * @param {Page | import("playwright-core").Locator} within
 * @param {string} name
 */
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/** Saves the editor's form, and waits until the daemon has taken it. @param {Page} page */
export async function save(page) {
  await press(page, "Save");
  await page.locator("#editor").waitFor({ state: "hidden" });
}

/**
 * Waits for a fresh value on a watch's card.
 * @param {Page} page
 * @param {string} name
 * @param {string} value
 */
export function shows(page, name, value) {
  return page.locator(`.card[aria-label="${name}"][data-state=live] .value:text-is("${value}")`).waitFor();
}
