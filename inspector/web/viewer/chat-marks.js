// What a chat adds to the viewer: the rendered texts side by side, and the roles over the lanes.

import { plainly, textNodes } from "./chips.js";
import { badge, el, fill } from "./dom.js";

/** @typedef {{sides: number[], parts: [text: string, isChanged: boolean][]}} Version */

export class Versions {
  constructor() {
    this.wereSeveral = false;
    // The fold outlives its contents, so that it stays as the user left it.
    this.element = el("details", { class: "versions", hidden: true });
  }

  /** @param {Version[]} versions */
  show(versions) {
    const areSeveral = versions.length > 1;
    if (areSeveral !== this.wereSeveral) this.element.open = areSeveral;
    this.wereSeveral = areSeveral;
    this.element.hidden = !versions.length;
    const title = areSeveral ? "The rendered texts differ where marked" : "The rendered text";
    const remark =
      "The lanes lay each side's own tokens over the first text. A token from a marked place has ≠, and what a " +
      "side's text lacks is hatched.";
    fill(
      this.element,
      el("summary", {}, title),
      el("div", {}, ...versions.map(versionSection)),
      areSeveral && el("p", { class: "muted" }, remark),
    );
  }
}

/** @param {Version} version */
function versionSection({ sides, parts }) {
  const nodes = parts.flatMap(([text, isChanged]) => {
    const lines = text.split(/(?<=\n)/).flatMap((line) => {
      const shown = isChanged ? textNodes(line) : plainly(line);
      return line.endsWith("\n") ? [...shown, el("br")] : shown;
    });
    return isChanged ? [el("mark", { title: !text && "The other text has more here" }, ...lines)] : lines;
  });
  const text = el("p", { tabindex: 0 });
  for (const node of nodes) text.append(node);
  return el("section", {}, el("header", {}, ...sides.map(badge)), text);
}

/** @param {string} role */
export function roleLabel(role) {
  const kind = ["system", "user", "assistant"].includes(role) ? role : "other";
  return el("span", { class: "role", "data-role": kind }, ...plainly(role));
}
