// The text box. A textarea turns every CR into LF, so it holds ␍ in a CR's place, or escapes if the user prefers.

import { el } from "../viewer/dom.js";
import { withEscapes, withoutEscapes } from "./escapes.js";

const CR_SIGN = "␍";
const ESCAPES = String.raw`\n, \r, \t, \0, \x1b, \u200b and \\`;
const LONGEST_UNDOABLE_PASTE = 5000; // execCommand keeps undo, but is quadratic in the number of lines

export class Editor {
  /**
   * @param {{escapes: boolean}} view
   * @param {() => void} onChange
   */
  constructor(view, onChange) {
    this.view = view;
    this.onChange = onChange;
    this.text = "";
    /** @type {string | null} */
    this.warning = null;
    this.area = el("textarea", {
      "aria-label": "Text",
      placeholder: "Type or paste a text",
      rows: 3,
      spellcheck: "false",
      autocapitalize: "off",
      autocomplete: "off",
      autocorrect: "off",
      oninput: () => this.read(),
      onpaste: (/** @type {ClipboardEvent} */ event) => this.insert(event, event.clipboardData?.getData("text/plain")),
      onbeforeinput: (/** @type {InputEvent} */ event) => this.insert(event, event.data),
      oncopy: (/** @type {ClipboardEvent} */ event) => this.copy(event),
      oncut: (/** @type {ClipboardEvent} */ event) => this.copy(event) && document.execCommand("delete"),
    });
    this.escapes = el("input", { type: "checkbox", onchange: () => this.rewrite(this.text, this.escapes.checked) });
  }

  /**
   * @param {string} text
   * @param {boolean} escapes
   */
  write(text, escapes) {
    // A real ␍ can be told from a CR only with escapes.
    this.view.escapes = this.escapes.checked = escapes || text.includes(CR_SIGN);
    this.area.value = this.displayed(text);
    this.text = text;
    this.warning = null;
  }

  /** @type {(text: string, escapes: boolean) => void} The same, where it is the user's doing. */
  rewrite(text, escapes) {
    this.write(text, escapes);
    this.onChange();
  }

  /** Where the caret is in the text, in UTF-16 units. Inside an escape, that is before it. */
  get caret() {
    const before = this.area.value.slice(0, this.area.selectionEnd);
    if (!this.view.escapes) return before.length;
    const read = withoutEscapes(before);
    return this.text.startsWith(read) ? read.length : read.lastIndexOf("\\");
  }

  /** @param {string} text */
  displayed(text) {
    return this.view.escapes ? withEscapes(text) : text.replaceAll("\r", CR_SIGN);
  }

  read() {
    const { value } = this.area;
    const warn = (/** @type {string} */ stray) => {
      this.warning ??= `${stray} is not an escape, so its backslash is part of the text. The escapes are ${ESCAPES}.`;
    };
    this.warning = null;
    this.text = this.view.escapes ? withoutEscapes(value, warn) : value.replaceAll(CR_SIGN, "\r");
    this.onChange();
  }

  /**
   * Take over an insertion that the textarea would change. With escapes on, pasted escapes stay escapes.
   * @param {Event} event
   * @param {string | null | undefined} text
   */
  insert(event, text) {
    const { area, view } = this;
    if (!text || !(text.includes("\r") || (!view.escapes && text.includes(CR_SIGN)))) return;
    event.preventDefault();
    if (!view.escapes && text.includes(CR_SIGN)) {
      this.rewrite(this.text.slice(0, area.selectionStart) + text + this.text.slice(area.selectionEnd), true);
      return;
    }
    const shown = text.replaceAll("\r", view.escapes ? "\\r" : CR_SIGN);
    if (event.type === "paste" && shown.length <= LONGEST_UNDOABLE_PASTE) {
      document.execCommand("insertText", false, shown);
    } else {
      area.setRangeText(shown, area.selectionStart, area.selectionEnd, "end");
      this.read();
    }
  }

  /**
   * Put real CRs on the clipboard. Returns whether there were any.
   * @param {ClipboardEvent} event
   */
  copy(event) {
    const selected = this.text.slice(this.area.selectionStart, this.area.selectionEnd);
    if (this.view.escapes || !selected.includes("\r")) return undefined;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", selected);
    return true;
  }
}
