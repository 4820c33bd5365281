// A chat at a glance: a bar for each side, with a block for each message and a line under the tokens that carry loss.

import { plainly } from "./chips.js";
import { badge, counted, el, fill } from "./dom.js";

/** @import { Drawing } from "./drawing.js" */

const MOST_BLOCKS = 200;

export class TurnMap {
  /** @param {(token: [number, number]) => void} select */
  constructor(select) {
    this.select = select;
    this.element = el("div", { class: "turn-map", role: "group", "aria-label": "Turns", hidden: true });
  }

  /** @param {Drawing} drawing */
  show(drawing) {
    const lanes = drawing.lanes.filter((lane) => lane.turns.length || lane.mask);
    this.element.hidden = !lanes.length;
    fill(this.element, ...lanes.flatMap((lane) => this.row(lane)));
  }

  /** @param {Drawing["lanes"][number]} lane */
  row(lane) {
    /** @type {(first: number, last: number) => string} */
    const placed = (first, last) =>
      `left:${(100 * first) / lane.length}%;width:${(100 * (last - first)) / lane.length}%`;
    const turns = lane.turns.slice(0, MOST_BLOCKS).map(([role, first, last]) => {
      const kind = ["system", "user", "assistant"].includes(role) ? role : "other";
      const title = `${counted(last - first, "token")}, from token ${first}`;
      const onclick = () => this.select([lane.side, first]);
      return el("button", { "data-role": kind, style: placed(first, last), title, onclick }, ...plainly(role));
    });
    const runs = trainedRuns(lane.mask ?? []);
    const lines = runs
      .slice(0, MOST_BLOCKS)
      .map(([first, last]) => el("span", { class: "trained", style: placed(first, last) }));
    const trained = runs.reduce((sum, [first, last]) => sum + last - first, 0);
    const total = counted(lane.length, "token");
    return [
      badge(lane.side),
      el("div", { class: "bar" }, ...turns, ...lines),
      el("span", { class: "muted" }, lane.mask ? `trains on ${trained} of ${total}` : total),
    ];
  }
}

/** @param {ArrayLike<number>} mask */
function trainedRuns(mask) {
  /** @type {[number, number][]} */
  const runs = [];
  for (let at = 0; at < mask.length; at++) {
    if (mask[at] && !mask[at - 1]) runs.push([at, at]);
    if (mask[at]) runs[runs.length - 1][1]++;
  }
  return runs;
}
