// Calls to the daemon. The token is kept by origin and never in a cookie, which a browser would
// send to every other port of this machine too.

const TOKEN = "token";

export class Refused extends Error {}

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

/** Colours stay as they were captured, so that a picked one matches. @param {Response} response */
export async function bitmap(response) {
  return createImageBitmap(await response.blob(), { colorSpaceConversion: "none" });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options, secret = token()) {
  const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error instanceof TypeError ? new Error("The daemon does not answer. Trying again…") : error;
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? Refused : Error)(await response.text());
}
