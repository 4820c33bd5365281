// The mark between a prompt and its completion. It keeps its place as the text around it is edited.

import { el, fill, grouped } from "../viewer/dom.js";
import { sharedEnds } from "./splice.js";

const SURROGATE_PAIRS = /[\ud800-\udbff][\udc00-\udfff]/g;

export class PromptEnd {
  /**
   * @param {import("./editor.js").Editor} editor
   * @param {() => void} onChange
   */
  constructor(editor, onChange) {
    this.editor = editor;
    /** The text that `units` counts in. */
    this.text = "";
    /** @type {number | null} In UTF-16 units, as the editor counts. */
    this.units = null;
    /** @type {number | null} In code points, as the server counts. */
    this.characters = null;
    const mover = (/** @type {() => number | null} */ place) => () => {
      this.put(place());
      onChange();
      editor.area.focus();
    };
    const title =
      "Put the caret where the prompt ends and the completion begins, then click. " +
      "It checks that the two, encoded apart, give the same ids as the whole.";
    this.button = el("button", { title, onclick: mover(() => editor.caret) });
    this.clearer = el("button", { "aria-label": "Clear the prompt's end", onclick: mover(() => null) }, "✕");
    this.element = el("span", { class: "prompt-end" }, this.button, this.clearer);
    this.put(null);
  }

  /** @param {number | null} characters */
  adopt(characters) {
    this.put(characters === null ? null : [...this.editor.text].slice(0, characters).join("").length);
  }

  /** @param {number | null} units */
  put(units) {
    this.text = this.editor.text;
    this.units = units;
    this.characters = units === null ? null : units - (this.text.slice(0, units).match(SURROGATE_PAIRS)?.length ?? 0);
    fill(
      this.button,
      this.characters === null ? "End the prompt at the caret" : `Prompt ends at ${grouped(this.characters)}`,
    );
    this.clearer.hidden = units === null;
  }

  /** After an edit. What is typed right at the mark belongs to the completion, and the mark goes with its prompt. */
  follow() {
    const { text: old, units } = this;
    const { text } = this.editor;
    if (units === null || text === old) return;
    // An edit ends at the caret, which tells where a repeated letter came or went.
    const [head, tail] = sharedEnds(old, text, text.length - this.editor.caret);
    const editEnd = old.length - tail;
    if (units <= head) this.put(units);
    else if (!head && units <= editEnd) this.put(null);
    else this.put(units < editEnd ? head : units + text.length - old.length);
  }
}
