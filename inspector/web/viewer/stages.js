// Each side's pipeline on the selection: a column a side, a row a stage.

import { plainly, textNodes } from "./chips.js";
import { el, fill, grouped } from "./dom.js";

/** @typedef {{text: string, detail: string, marked: boolean, parts: Item[]}} Item */
/** @typedef {{side: number, items: Item[], more: number, note: string}} Cell */
/** @typedef {{name: string, cells: Cell[], first_difference: boolean}} Stage */

export class Stages {
  constructor() {
    this.element = el("div", { class: "stages", role: "region", "aria-label": "Stages", tabindex: 0, hidden: true });
  }

  /**
   * The last selection's stages stay, dimmed, so that stepping through divergences doesn't move the page.
   * @param {boolean} isSelected
   */
  expect(isSelected) {
    if (this.element.hidden)
      fill(
        this.element,
        el("p", { class: "muted" }, el("span", { class: "spinner" }), "Following it through each stage…"),
      );
    this.element.hidden = !isSelected;
    this.element.ariaBusy = "true";
  }

  /**
   * @param {{stages: Stage[], problem: string | null}} answer
   * @param {(side: number) => HTMLElement[]} heading
   */
  show({ stages, problem }, heading) {
    const sides = [...new Set(stages.flatMap((stage) => stage.cells.map((cell) => cell.side)))].sort((a, b) => a - b);
    const names = sides.map((side) => el("th", { scope: "col" }, el("div", {}, ...heading(side))));
    const rows = stages.map(({ name, cells, first_difference }) =>
      el(
        "tr",
        { class: first_difference && "first-difference" },
        el("th", { scope: "row" }, name, first_difference && el("small", {}, "first difference")),
        ...sides.map((side) => stageCell(cells.find((cell) => cell.side === side))),
      ),
    );
    fill(
      this.element,
      rows.length
        ? el("table", { style: `--sides:${sides.length}` }, el("tr", {}, el("th", {}, "Stages"), ...names), ...rows)
        : el("p", { class: problem ? "problem" : "muted" }, ...plainly(problem ?? "No side can show its stages here.")),
    );
    this.element.ariaBusy = "false";
  }
}

/** @param {Cell | undefined} cell */
function stageCell(cell) {
  if (!cell) return el("td");
  const more = cell.more > 0 && el("span", { class: "remark" }, `and ${grouped(cell.more)} more`);
  return el(
    "td",
    {},
    cell.items.length > 0 && el("div", { class: "items" }, ...cell.items.map(treeOf), more),
    (cell.note || !cell.items.length) && el("p", { class: "remark" }, ...plainly(cell.note || "nothing")),
  );
}

/**
 * An item above the parts that merged into it.
 * @param {Item} item
 * @returns {HTMLElement}
 */
function treeOf({ text, detail, marked, parts }) {
  return el(
    "div",
    { class: "node" },
    el(
      "div",
      { class: "item" },
      el("bdi", { class: marked ? "chip warm0" : "chip" }, ...textNodes(text)),
      detail && el("small", {}, ...plainly(detail)),
    ),
    parts.length > 0 && el("div", { class: "parts" }, ...parts.map(treeOf)),
  );
}
