// Typed access to the page's own markup.

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} kind
 */
export function find(root, selector, kind) {
  const found = root.querySelector(selector);
  if (!(found instanceof kind)) throw new TypeError(`${selector} is not a ${kind.name}`);
  return found;
}

/** @type {(root: ParentNode, selector: string) => HTMLElement} */
export const part = (root, selector) => find(root, selector, HTMLElement);

/** @type {(form: HTMLFormElement, name: string) => HTMLInputElement} */
export const field = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** A copy of a template's one element. @param {string} selector */
export function stamp(selector) {
  return part(document.importNode(find(document, selector, HTMLTemplateElement).content, true), "*");
}

/**
 * Leaves equal text alone, so that a selection survives and a screen reader stays quiet.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Moves only the children that are out of place, as moving one takes its focus away.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
