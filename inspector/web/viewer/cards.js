// A card for each side: what it is, what it did, and what went wrong.

import { plainly } from "./chips.js";
import { badge, counted, el, grouped } from "./dom.js";

/** @import { Facts } from "./drawing.js" */
/** @import { Child } from "./dom.js" */

/**
 * @param {Facts} side
 * @param {number} index
 * @param {Child[]} tools Buttons for its header.
 * @param {Child} remedy A button for its error.
 */
export function sideCard(side, index, tools = [], remedy = null) {
  const isPending = side.status === "pending";
  const facts = [
    [side.library, side.version].filter(Boolean).join(" "),
    side.vocabulary_size !== null && `vocabulary ${grouped(side.vocabulary_size)}`,
  ].filter(Boolean);
  const count = side.token_count !== null && counted(side.token_count, "token");
  const name = el("strong", { title: side.spec.slice(0, 300) }, ...plainly(side.name.slice(0, 200)));
  // Whoever is asked to allow a side must see all of it.
  const spec = side.status === "held" ? side.spec : side.spec.slice(0, 300);
  return el(
    "article",
    { class: `card ${side.status}${side.recorded ? " recorded" : ""}`, "data-card": index },
    el("header", {}, badge(index), name, side.recorded && el("span", { class: "tag" }, "recorded"), ...tools),
    !isPending && el("p", {}, count && el("b", {}, count), count && " · ", ...plainly(facts.join(" · "))),
    isPending && el("p", { role: "status" }, el("span", { class: "spinner" }), `${side.notes[0]}…`),
    ...(isPending ? [] : side.notes).map((note) => el("p", { class: "note" }, ...plainly(note))),
    side.error && el("code", {}, ...plainly(spec)),
    side.error &&
      el("p", { class: "problem", role: "alert" }, side.status === "crashed" && "Crash. ", ...plainly(side.error)),
    remedy,
  );
}
