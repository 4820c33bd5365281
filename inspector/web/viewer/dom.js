// Small helpers that every part of the viewer uses.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Build an element. Strings become text nodes, so no text is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes Functions become handlers; null and false are left out.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const name in attributes) {
    const value = attributes[name];
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * The first index below `length` that passes, given that all later ones do; else `length`.
 * @param {number} length
 * @param {(index: number) => boolean} passes
 */
export function firstWhere(length, passes) {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number} side */
export function letter(side) {
  return String.fromCharCode(65 + side);
}

/** @param {number} side */
export function badge(side) {
  return el("span", { class: "badge" }, letter(side));
}

/** @param {number} number */
export function grouped(number) {
  return number.toLocaleString("en-US");
}

/** @type {(number: number, noun: string) => string} */
export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * A row of buttons of which one is pressed.
 * @param {string} name
 * @param {Record<string, string>} choices
 * @param {string} chosen
 * @param {(choice: any) => void} choose
 */
export function switcher(name, choices, chosen, choose) {
  const buttons = Object.entries(choices).map(([value, label]) => {
    const onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      choose(value);
    };
    /** @type {HTMLButtonElement} */
    const button = el("button", { "aria-pressed": String(value === chosen), onclick }, label);
    return button;
  });
  return el("div", { class: "switcher", role: "group", "aria-label": name }, ...buttons);
}
