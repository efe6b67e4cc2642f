// Calls to the daemon. The token is kept by origin and never in a cookie, which a browser would
// send to every other port of this machine too.

const TOKEN = "token";

/** The token is not this daemon's. */
export class Refused extends Error {}

/** The daemon does not answer. */
export class Offline extends Error {}

export const token = () => localStorage.getItem(TOKEN) ?? "";

/** Takes the token, or a ticket for it, out of the address. */
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  const ticket = given.get("ticket");
  const found = ticket ? await (await call("/api/token", { method: "POST" }, ticket)).text() : given.get(TOKEN);
  if (found) localStorage.setItem(TOKEN, found);
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null>} query
 * @param {AbortSignal} [signal]
 */
export function get(path, query = {}, signal) {
  const present = Object.entries(query).flatMap(([key, value]) => (value === null ? [] : [[key, `${value}`]]));
  return call(`${path}?${new URLSearchParams(present)}`, { signal });
}

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
export function post(path, body, signal) {
  return call(path, { method: "POST", body: JSON.stringify(body), signal });
}

/**
 * Draws the picture in a response. Colours stay as they were captured, so that a picked one matches.
 * @param {HTMLCanvasElement} canvas
 * @param {Response} response
 * @param {AbortSignal} [signal]
 */
export async function paint(canvas, response, signal) {
  const picture = await createImageBitmap(await response.blob(), { colorSpaceConversion: "none" });
  signal?.throwIfAborted();
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d")?.drawImage(picture, 0, 0);
  picture.close();
}

/** @param {number} ms */
export const rest = (ms) => new Promise((rested) => setTimeout(rested, ms));

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options, secret = token()) {
  const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error instanceof TypeError ? new Offline("The daemon does not answer.") : error;
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? Refused : Error)(await response.text());
}
