// A one-line card for each side. Its name opens all that is known of it, and anything that went wrong shows at once.

import { plainly, textNodes } from "./chips.js";
import { badge, counted, el, grouped, letter } from "./dom.js";

/** @import { Facts } from "./drawing.js" */
/** @import { Child } from "./dom.js" */

const SHORT_NAME = 8; // characters of a name that always show
const WHOLE_NAME = 20; // and those that show if it is not said twice
const LOSES = "Some of the text never reaches the model, so fewer tokens are no saving.";

/**
 * @param {Facts} side
 * @param {number} index
 * @param {string} distinction What tells it from sides with like names.
 * @param {Child[]} tools Buttons for its header.
 * @param {Child} remedy A button for its error.
 */
export function sideCard(side, index, distinction, tools = [], remedy = null) {
  const isPending = side.status === "pending";
  // Whoever is asked to allow a side must see all of it.
  const spec = el("code", {}, ...plainly(side.status === "held" ? side.spec : side.spec.slice(0, 300)));
  const facts = [
    [side.library, side.version].filter(Boolean).join(" "),
    side.vocabulary_size !== null && `vocabulary ${grouped(side.vocabulary_size)}`,
    side.token_count !== null && counted(side.token_count, "token"),
  ];
  const about = el(
    "div",
    { class: "about", popover: "auto" },
    !side.error && spec,
    el("p", {}, ...plainly(facts.filter(Boolean).join(" · "))),
    ...(isPending ? [] : side.notes).map((note) => el("p", { class: "note" }, ...plainly(note))),
  );
  const name = el("button", { class: "name", title: "About this side" }, ...plainly(side.name.slice(0, 200)));
  name.style.minWidth = `${Math.min(side.name.length, SHORT_NAME) + 1}ch`;
  name.popoverTargetElement = about;
  about.onbeforetoggle = () => placeUnder(about, name);

  const isInName = side.name.length <= WHOLE_NAME && side.name.endsWith(distinction.replace(/^…/, ""));
  const kind =
    side.reader === null ? (isInName ? side.library : distinction || side.library) : `read with ${letter(side.reader)}`;
  const hasWarning = side.notes.some((note) => / warns: /.test(note));
  const state = isPending
    ? [el("span", { class: "kind", role: "status" }, el("span", { class: "spinner" }), `${side.notes[0]}…`)]
    : [
        kind && el("span", { class: "kind" }, ...plainly(kind.slice(0, 60))),
        hasWarning && el("span", { class: "warns", title: "Its library gave a warning. Click its name." }, "⚠"),
        side.token_count !== null && el("b", { title: counted(side.token_count, "token") }, grouped(side.token_count)),
        side.token_count !== null && side.loses_text && el("span", { class: "tag", title: LOSES }, "loses text"),
      ];
  return el(
    "article",
    { class: `card ${side.status}${side.recorded ? " recorded" : ""}`, "data-card": index },
    el(
      "header",
      {},
      badge(index),
      name,
      side.recorded && el("span", { class: "tag" }, "recorded"),
      ...state,
      el("span", { class: "tools" }, ...tools),
    ),
    about,
    typeof side.spells === "string" &&
      el("p", { class: "spells" }, "They spell ", el("bdi", {}, ...textNodes(side.spells, 120))),
    side.error && spec,
    side.error &&
      el("p", { class: "problem", role: "alert" }, side.status === "crashed" && "Crash. ", ...plainly(side.error)),
    remedy,
  );
}

/** @type {(popover: HTMLElement, anchor: HTMLElement) => void} */
function placeUnder(popover, anchor) {
  const { left, bottom } = anchor.getBoundingClientRect();
  Object.assign(popover.style, {
    top: `${bottom + 8}px`,
    left: `${Math.max(Math.min(left - 30, innerWidth - 400), 8)}px`,
  });
}
