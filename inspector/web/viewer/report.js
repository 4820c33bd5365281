// The entry point of the HTML export.

import { sideCard } from "./cards.js";
import { fill } from "./dom.js";
import { distinctions } from "./names.js";
import { Viewer } from "./viewer.js";

/** @import { View } from "./drawing.js" */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** @type {{drawing: any, explanation: import("./findings.js").Explanation, view: View}} */
const { drawing, explanation, view } = JSON.parse(document.getElementById("report")?.textContent ?? "");
const [sides, host] = /** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll(".sides, .viewer"));
fill(
  sides,
  ...distinctions(drawing.sides).map((distinction, index) => sideCard(drawing.sides[index], index, distinction)),
);

const viewer = new Viewer(host, view);
viewer.show(drawing);
viewer.explain(explanation);
document.addEventListener("keydown", (event) => viewer.shortcut(event));
