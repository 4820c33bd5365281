// The Compare page: the text, its switches and its lanes.

import { el, fill, grouped } from "../viewer/dom.js";
import { Editor } from "./editor.js";
import { LanesPage } from "./lanes-page.js";
import { PromptEnd } from "./prompt-end.js";

const SWITCHES = [
  ["add_special", "Add special tokens", "Let each tokenizer put its markers, such as <s> or [CLS], around the text."],
  ["parse_special", "Parse special tokens", "Read text such as <|endoftext|> as that one token, rather than spell it."],
  ["related", "Always compare ids", "Compare ids even between tokenizers with different vocabularies."],
  ["as_pair", "As a pair", "Encode the text before the mark and the text after it as a pair, and compare segment ids."],
];

export class ComparePage extends LanesPage {
  /** @param {ConstructorParameters<typeof LanesPage>} parts */
  constructor(...parts) {
    super(...parts);
    this.editor = new Editor(this.view, () => this.edited());
    this.editor.area.disabled = true; // until there is a desk, which would replace what was typed
    this.promptEnd = new PromptEnd(this.editor, () => this.edited());
    const onchange = () => {
      this.viewer.select(null);
      this.edited();
    };
    this.switches = SWITCHES.map(([name]) => el("input", { type: "checkbox", name, onchange }));
    this.size = el("span", { class: "muted size" });
    const escapes = "Show and type \\r, \\t, \\u200b and other escapes.";
    const options = el(
      "div",
      { class: "options" },
      el("label", { title: escapes }, this.editor.escapes, "Escapes"),
      ...SWITCHES.map(([, label, title], index) => el("label", { title }, this.switches[index], label)),
      this.promptEnd.element,
      this.undo,
      this.size,
    );
    const editing = el("div", { class: "editing" }, this.editor.area, options);
    fill(this.root, this.lost, this.notice, this.picker.element, editing, this.problem, this.host);
  }

  /** @param {import("./history.js").Desk} desk */
  write({ texts, settings }) {
    const { editor } = this;
    editor.area.disabled = false;
    editor.write(texts.text, this.view.escapes);
    this.promptEnd.adopt(settings.split_at);
    for (const box of this.switches) box.checked = settings[box.name];
    // Shrink is about to be replaced, and the focus would go with it.
    if (this.root.querySelector(".findings :focus")) editor.area.focus({ preventScroll: true });
  }

  edited() {
    const { tab, editor } = this;
    this.promptEnd.follow();
    const switches = Object.fromEntries(this.switches.map((box) => [box.name, box.checked]));
    const settings = { ...switches, split_at: this.promptEnd.characters };
    if (tab.desk) tab.edit({ texts: { ...tab.desk.texts, text: editor.text }, settings });
    this.follow({});
  }

  get warning() {
    return this.editor.warning;
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    super.follow(update);
    const { drawing } = this.viewer;
    this.root.classList.toggle("has-mark", this.promptEnd.characters !== null);
    const isDecoded = drawing?.text && !this.editor.text && !this.tab.isBehind && !this.tab.state.problem;
    const placeholder = isDecoded ? `The ids say: ${drawing.text.slice(0, 500)}` : "Type or paste a text";
    if (this.editor.area.placeholder !== placeholder) this.editor.area.placeholder = placeholder;
    if (!update.drawing) return;
    const bytes = drawing && !drawing.window ? drawing.bytes.length : null;
    this.size.textContent =
      drawing && bytes !== null
        ? `${grouped(drawing.position(bytes).characters)} characters, ${grouped(bytes)} bytes`
        : "";
  }
}
