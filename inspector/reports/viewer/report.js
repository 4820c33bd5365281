// A report in the HTML export.

import { sideCard } from "./cards.js";
import { fill } from "./dom.js";
import { Viewer } from "./viewer.js";

/** @import { Facts, View } from "./drawing.js" */

/**
 * @param {HTMLElement} main
 * @param {any} data
 * @param {import("./findings.js").Explanation} explanation
 * @param {View} view
 */
export function showReport(main, data, explanation, view) {
  const [sides, host] = /** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll(".sides, .viewer"));
  fill(sides, .../** @type {Facts[]} */ (data.sides).map((side, index) => sideCard(side, index)));
  const viewer = new Viewer(host, view);
  viewer.show(data);
  viewer.explain(explanation);
  document.addEventListener("keydown", (event) => viewer.shortcut(event));
}
