// The component: picker, editor and viewer, kept in step with the workspace on the server.

import { plainly } from "../viewer/chips.js";
import { el, fill, grouped } from "../viewer/dom.js";
import { Component } from "./component.js";
import { Editor } from "./editor.js";
import { closeDrawer, enterMenu } from "./frame.js";
import { Picker } from "./picker.js";
import { PromptEnd } from "./prompt-end.js";
import { keepForReload, keptOverReload } from "./reload.js";

const SWITCHES = [
  ["add_special", "Add special tokens", "Let each tokenizer put its markers, such as <s> or [CLS], around the text."],
  ["parse_special", "Parse special tokens", "Read text such as <|endoftext|> as that one token, rather than spell it."],
  ["related", "Always compare ids", "Compare ids even between tokenizers with different vocabularies."],
  ["as_pair", "As a pair", "Encode the text before the mark and the text after it as a pair, and compare segment ids."],
];

export class ComparePage extends Component {
  /** @param {HTMLElement | ShadowRoot} parent */
  constructor(parent) {
    super(parent);
    this.sentText = "";
    this.isResuming = false;
    this.picker = new Picker((action) => this.change(action));
    this.editor = new Editor(this.view, () => this.edited());
    this.promptEnd = new PromptEnd(this.editor, () => this.channel.send());
    this.switches = SWITCHES.map(([name]) =>
      el("input", { type: "checkbox", name, onchange: () => this.sendSwitches() }),
    );
    this.notice = el("p", { class: "notice", role: "alert" });
    this.problem = el("p", { class: "problem", role: "alert" });
    this.size = el("span", { class: "muted size" });
    const options = [
      el(
        "label",
        { class: "escapes", title: "Show and type \\r, \\t, \\u200b and other escapes." },
        this.editor.escapes,
        "Escapes",
      ),
      ...SWITCHES.map(([, label, title], index) => el("label", { title }, this.switches[index], label)),
    ];
    const editing = el(
      "div",
      { class: "editing" },
      this.editor.area,
      el("div", { class: "options" }, ...options, this.promptEnd.element, this.inquiry.undo, this.size),
    );
    fill(this.root, this.notice, this.picker.element, editing, this.problem, this.host);

    const { signal } = this.listeners;
    addEventListener("hashchange", () => this.channel.send({ type: "open", address: location.href }), { signal });
    addEventListener("keydown", enterMenu, { signal, capture: true });
    addEventListener("click", closeDrawer, { signal, capture: true });
    addEventListener("pagehide", () => this.keep(), { signal });
  }

  snapshot() {
    const { text } = this.editor;
    // Twice the limit in UTF-16 units is enough for the server to refuse it.
    const changed = text === this.sentText ? null : text.slice(0, 2 * this.data.limits.characters + 1);
    this.sentText = text;
    return {
      ...super.snapshot(),
      text: changed,
      split_at: this.promptEnd.characters,
    };
  }

  edited() {
    this.promptEnd.follow();
    if (this.editor.text !== this.sentText) {
      this.channel.typedAt = performance.now();
      this.channel.send();
      if (!this.isResuming) this.forgetLink();
    }
    this.showMessages();
  }

  /** @param {Record<string, unknown>} action A change to the sides or the switches. */
  change(action) {
    this.viewer.select(null);
    this.forgetLink();
    this.channel.send(action);
  }

  /** @type {(data: any, trigger: import("./channel.js").Trigger) => void} */
  update(data, trigger) {
    this.channel.trigger = trigger;
    const before = this.data;
    this.data = data;
    this.root.dataset.parts = data.parts;
    if (data.workspace !== before?.workspace) this.connect(before);
    const action = this.channel.receive(data.answered);
    const isPending = data.sides.some((/** @type {{status: string}} */ side) => side.status === "pending");
    if (data.case && data.epoch && data.epoch !== this.epoch) {
      this.epoch = data.epoch;
      this.sentText = data.case.text;
      this.viewer.adopt(data.case.view);
      this.version = null;
      this.editor.write(this.isResuming ? this.editor.text : data.case.text, data.case.view.escapes);
      if (!this.isResuming) this.promptEnd.adopt(data.settings.split_at);
      this.isResuming = false;
      // Shrink and Undo are about to be replaced, and the focus would go with them.
      if (this.root.querySelector(".findings :focus, .undo :focus")) this.editor.area.focus({ preventScroll: true });
    }
    this.picker.show(data); // before the viewer, which makes the browser lay the page out
    if (data.drawing && data.epoch && data.version !== this.version) {
      this.version = data.version;
      this.link.hide();
      this.viewer.show(data.drawing);
      this.inquiry.forget();
      this.showSize();
      if (!data.drawing.replay && !isPending) this.forgetLink();
    }
    this.inquiry.update(data, this.version);
    if (!this.channel.inFlight && !this.channel.isWanted) {
      for (const box of this.switches) box.checked = data.settings[box.name];
    }
    this.showMessages();
    if (data.notice && data.notice !== before?.notice) this.notice.scrollIntoView({ block: "nearest" });
    if (action?.type === "link" && data.link) this.link.copy(data.link);
    this.channel.resume(isPending, data.unfinished);
  }

  /**
   * Open the address's link on a first visit. After a reload or a server's restart, hand it the case that was here.
   * @param {any} before
   */
  connect(before) {
    this.epoch = this.version = this.inquiry.version = null;
    this.channel.restart(this.data.answered);
    if (this.data.epoch) {
      this.channel.send(); // the workspace is in use, and this component was only mounted again
      return;
    }
    const kept = before?.epoch ? this.onScreen(before) : keptOverReload();
    if (!kept) {
      this.channel.send({ type: "open", address: location.href });
      return;
    }
    this.isResuming = kept.text !== null;
    const { workspace, specs, permits, settings, view } = kept;
    const link = location.hash && location.hash === kept.fragment ? location.href : "";
    this.channel.send({ type: "resume", workspace, link, specs, permits, settings, view });
    if (before || kept.text === null) return;
    this.editor.write(kept.text, view.escapes);
    this.promptEnd.adopt(settings.split_at ?? null);
  }

  /** @param {{workspace: string, sides: {spec: string, permit: string | null}[], settings: object}} data */
  onScreen({ workspace, sides, settings }) {
    return {
      workspace,
      fragment: location.hash,
      text: this.editor.text,
      specs: sides.map((side) => side.spec),
      permits: sides.map((side) => side.permit),
      settings: { ...settings, split_at: this.promptEnd.characters },
      view: this.view,
    };
  }

  keep() {
    if (this.epoch) keepForReload(this.onScreen(this.data));
  }

  sendSwitches() {
    this.change({
      type: "switches",
      switches: Object.fromEntries(this.switches.map((box) => [box.name, box.checked])),
    });
  }

  showMessages() {
    const { problem } = this.data;
    this.root.classList.toggle("has-mark", this.promptEnd.characters !== null);
    const drawn = this.viewer.drawing;
    const isDecoded = drawn?.text && !this.editor.text && !this.channel.inFlight && !problem;
    this.notice.hidden = !this.data.notice;
    this.problem.hidden = !problem && !this.editor.warning;
    fill(this.notice, ...plainly(this.data.notice ?? ""));
    fill(this.problem, ...plainly(problem ?? this.editor.warning ?? ""));
    this.host.classList.toggle("stale", Boolean(problem));
    this.editor.area.placeholder = isDecoded ? `The ids say: ${drawn.text.slice(0, 500)}` : "Type or paste a text";
  }

  showSize() {
    const drawn = this.viewer.drawing;
    this.size.textContent = drawn
      ? `${grouped(drawn.position(drawn.bytes.length).characters)} characters, ${grouped(drawn.bytes.length)} bytes`
      : "";
  }

  close() {
    this.keep(); // the next page may have no component to do it
    super.close();
  }
}
