// A finding's witness, as lanes of its own.

import { el, fill } from "../viewer/dom.js";
import { Drawing } from "../viewer/drawing.js";
import { LanesView } from "../viewer/lanes.js";

/** @param {{drawing: any, place: number, labels: "text" | "id"}} figure */
export function witnessFigure({ drawing, place, labels }) {
  const port = el("div", { class: "port", role: "figure", "aria-label": "The tokens that show it" });
  let width = 0;
  // It can be laid out only once it is on the screen.
  new ResizeObserver(() => {
    if (width === port.offsetWidth || !port.offsetWidth) return;
    width = port.offsetWidth;
    const lanes = new LanesView(port, new Drawing(drawing), labels, () => {});
    fill(port, lanes.element);
    port.style.height = `${lanes.rowHeight + 2}px`;
    port.onscroll = () => lanes.draw();
    lanes.reveal(place);
  }).observe(port);
  return port;
}
