// Moves keys to and from a form's fields. A field with `data-key` holds the key of its name, and one within
// `data-types` counts only for those types.

/** @param {HTMLFormElement} form */
const controls = (form) => /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[data-key]")]);

/**
 * @param {HTMLFormElement} form
 * @param {Record<string, unknown>} keys
 */
export function fill(form, keys) {
  for (const control of controls(form)) {
    const value = keys[control.name];
    control.value = Array.isArray(value) ? value.join("\n") : `${value ?? ""}`;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {string} type
 */
export function showFor(form, type) {
  for (const group of form.querySelectorAll("[data-types]")) {
    group.toggleAttribute("hidden", !group.getAttribute("data-types")?.split(" ").includes(type));
  }
}

/** A field that is empty, or does not fit the type, gives null. @param {HTMLFormElement} form */
export function read(form) {
  const value = (/** @type {HTMLInputElement} */ control) => {
    const text = control.dataset.key === "exact" ? control.value : control.value.trim();
    if (text === "" || control.closest("[data-types][hidden]")) return null;
    if (control.dataset.key === "lines") return text.split("\n").map((line) => line.trim()).filter(Boolean);
    if (control.dataset.key !== "number") return text;
    if (Number.isFinite(Number(text))) return Number(text);
    throw new Error(`\`${control.name}\`: type a number, such as 25 or 0.5.`);
  };
  return Object.fromEntries(controls(form).map((control) => [control.name, value(control)]));
}
