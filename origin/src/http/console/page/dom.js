// Builds elements. Strings become text nodes, and nothing in the console parses markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(name: string, attributes?: Attributes, ...children: (Node | string)[]) => HTMLElement} */
export const html = (name, attributes = {}, ...children) => filled(document.createElement(name), attributes, children);

/** @type {(name: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (name, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(id: string, ...children: (Node | string)[]) => void} */
export const show = (id, ...children) => byId(id).replaceChildren(...children);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Handles a form in the page, one submission at a time.
 * @param {string} id
 * @param {() => Promise<void>} handle
 * @param {string} errorId where a failure is shown
 */
export function onSubmit(id, handle, errorId) {
  const form = byId(id);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await handle().catch((error) => show(errorId, html("span", { class: "error" }, messageOf(error))));
    form.ariaBusy = null;
  });
}

/** @type {(tag: string, isSoft?: boolean) => HTMLElement} */
export function tagChip(tag, isSoft = false) {
  if (isSoft) return html("code", { class: "tag soft", title: "soft purge" }, tag);
  return html("code", { class: tag.endsWith("*") ? "tag broad" : "tag" }, tag);
}
