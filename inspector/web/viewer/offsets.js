// The spans that a library reports, drawn over the true ones: a row a token, a column a character.

import { bareChip, textNodes } from "./chips.js";
import { el } from "./dom.js";

/** @import { Drawing } from "./drawing.js" */
/** @typedef {{start: number, end: number, text: string, tokens: [index: number, truth: number[], claim: number[]][]}} Offsets */

/**
 * @param {Offsets} offsets
 * @param {Drawing} drawing
 * @param {number} side
 */
export function offsetsFigure({ start, end, text, tokens }, drawing, side) {
  const lane = drawing.lane(side);
  if (!lane) return null;
  /** @type {(style: string, span: number[]) => HTMLElement} */
  const bar = (style, span) => {
    const [from, to] = span.map((edge) => Math.min(Math.max(edge, start), end) - start);
    return el("span", { class: style, style: `--from:${from};--length:${Math.max(to - from, 0)}` });
  };
  const rows = tokens.flatMap(([index, truth, claim]) => [
    bareChip(lane.token(index)),
    el("div", { class: "ruler" }, bar("truth", truth), bar("claim", claim)),
    el("span", {}, truth.join("–")),
    el("span", { class: String(truth) === String(claim) ? null : "problem" }, claim.join("–")),
  ]);
  return el(
    "div",
    { class: "offsets", role: "figure", "aria-label": "Reported over true offsets", style: `--columns:${end - start}` },
    el("span", { class: "muted" }, "token"),
    el("div", { class: "ruler letters" }, ...[...text].map((each) => el("span", {}, ...textNodes(each)))),
    el("span", { class: "truth" }, "true"),
    el("span", { class: "claim" }, "reported"),
    ...rows,
  );
}
