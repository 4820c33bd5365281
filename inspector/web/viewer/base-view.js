// What the two views share.

import { plainly } from "./chips.js";
import { badge, el } from "./dom.js";

/** @import { Drawing, Facts, View } from "./drawing.js" */

export class BaseView {
  /**
   * @param {HTMLElement} port The element that scrolls.
   * @param {Drawing} drawing
   * @param {View["labels"]} labels
   * @param {() => void} onDrawn
   */
  constructor(port, drawing, labels, onDrawn) {
    this.port = port;
    this.drawing = drawing;
    this.labels = labels;
    this.onDrawn = onDrawn;
    this.names = shortNames(drawing.sides);
  }

  /** @param {number} side */
  heading(side) {
    return [badge(side), el("span", {}, ...plainly(this.names[side].slice(0, 60)))];
  }
}

/**
 * The shortest labels that tell the sides apart.
 * @param {Facts[]} sides
 */
function shortNames(sides) {
  const unique = (/** @type {Facts} */ side, /** @type {"name" | "library"} */ key) =>
    sides.every(
      (other) => other === side || other[key] !== side[key] || (key === "library" && other.name !== side.name),
    );
  return sides.map((side) => {
    if (unique(side, "name") || !side.library) return side.name;
    return unique(side, "library") ? side.library : `${side.library} ${side.version}`;
  });
}
