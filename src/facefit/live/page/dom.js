// Small helpers for elements, and for the text in them.

export const byId = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const chosen = (name) => document.querySelector(`[name=${name}]:checked`).value;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Text that is written again is read out again by a screen reader, and loses its selection.
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const degrees = (radians) => ((radians ?? NaN) * 180) / Math.PI;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function figure(value, decimals, unit = "") {
  if (!Number.isFinite(value)) return "–";
  return value.toFixed(decimals).replace(/^-(?=[0.]*$)/, "").replace("-", "−") + unit;
}
