// Small helpers for the page's elements.

/** The element with this id. */
export const byId = (id) => document.getElementById(id);

/** A new element with the given properties. */
export const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Set a live region's text only if it differs, since a screen reader repeats it whenever it is set. */
export function announce(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
