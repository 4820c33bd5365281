// The Chat page's component: the messages, the switch, the template and the viewer, kept in step with chat.py.

import { plainly } from "../viewer/chips.js";
import { el, fill } from "../viewer/dom.js";
import { Component } from "./component.js";

/** @typedef {{messages: string, generation_prompt: boolean, template: string}} Draft */

const DRAFT_KEY = "tokenizer-inspector-chat";
const TYPING_MS = 250;

export class ChatPage extends Component {
  /** @param {HTMLElement | ShadowRoot} parent */
  constructor(parent) {
    super(parent);
    this.isEdited = false;
    /** @type {unknown} What the pasted request last said of the generation prompt. */
    this.requested = undefined;
    this.timer = 0;

    const typed = { spellcheck: "false", disabled: true, oninput: () => this.edited() };
    this.messages = el("textarea", { ...typed, id: "messages", rows: 7, "aria-describedby": "problem" });
    const placeholder = "Paste a Jinja chat template. Leave this empty for each side's own.";
    this.template = el("textarea", { ...typed, "aria-label": "Template", rows: 5, placeholder });
    this.prompt = el("input", { type: "checkbox", onchange: () => this.edited(0) });
    this.summary = el("summary");
    this.fold = el("details", { class: "template" }, this.summary, this.template);
    this.problem = el("p", { id: "problem", class: "problem", role: "alert", hidden: true });
    this.busy = el("span", { class: "muted size" }, el("span", { class: "spinner" }), "Rendering…");
    const editing = el(
      "div",
      {},
      el("p", {}, el("label", { for: "messages" }, "Messages"), el("span", { class: "muted" }, HINT)),
      this.messages,
      el(
        "div",
        { class: "options" },
        el("label", { title: PROMPT_HINT }, this.prompt, "Add the generation prompt"),
        this.busy,
      ),
      this.fold,
    );
    this.root.classList.add("chat");
    this.root.dataset.parts = "all";
    fill(this.root, editing, this.problem, this.host);
  }

  /** @returns {Draft} */
  get draft() {
    return { messages: this.messages.value, generation_prompt: this.prompt.checked, template: this.template.value };
  }

  /** @param {Draft} draft */
  write({ messages, generation_prompt, template }) {
    Object.assign(this.messages, { value: messages, disabled: false });
    Object.assign(this.template, { value: template, disabled: false });
    this.prompt.checked = generation_prompt;
    this.fold.open = Boolean(template);
    this.requested = requestedPrompt(messages);
  }

  snapshot() {
    const draft = this.isEdited ? this.draft : null;
    this.isEdited = false;
    return { ...super.snapshot(), draft };
  }

  edited(delay = TYPING_MS) {
    const requested = requestedPrompt(this.messages.value) ?? this.requested;
    if (requested !== this.requested) this.prompt.checked = requested === true;
    this.requested = requested;
    this.isEdited = true;
    this.keep(true);
    this.showState();
    this.forgetLink();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.channel.send(), delay);
  }

  /**
   * The tab's own storage carries the draft over a reload, and over a page switch in mid-typing.
   * @param {boolean} isUnsent
   */
  keep(isUnsent) {
    try {
      const { workspace, epoch } = this.data;
      sessionStorage.setItem(DRAFT_KEY, JSON.stringify({ draft: this.draft, unsent: isUnsent && [workspace, epoch] }));
    } catch {
      // Storage is full or switched off, so a reload starts afresh.
    }
  }

  /** @type {(data: any, trigger: import("./channel.js").Trigger) => void} */
  update(data, trigger) {
    this.channel.trigger = trigger;
    const isNew = data.workspace !== this.data?.workspace;
    this.data = data;
    if (isNew) {
      this.epoch = this.version = null;
      this.channel.restart(data.answered);
      this.channel.send();
    }
    const action = this.channel.receive(data.answered);
    if (data.opened && data.epoch !== this.epoch) this.open(data);
    if (data.drawing && this.epoch && data.version !== this.version && !this.isEdited) {
      this.version = data.version;
      this.link.hide();
      this.viewer.show(data.drawing);
      this.viewer.explain(data.explanation);
      if (!data.drawing.replay && !data.busy) this.forgetLink();
    }
    this.showState();
    if (action && data.link) this.link.copy(data.link);
    this.channel.resume(data.busy || !this.epoch || (data.version !== this.version && Boolean(data.drawing)), false);
  }

  /** @param {any} data */
  open({ workspace, epoch, opened }) {
    const kept = keptDraft();
    const isNewer = kept && (opened.untouched || String(kept.unsent) === String([workspace, epoch]));
    this.epoch = epoch;
    this.version = null;
    this.viewer.adopt(opened.view);
    this.write(isNewer ? kept.draft : opened.draft);
    if (isNewer) this.edited(0);
    else if (!opened.untouched) this.keep(false);
  }

  showState() {
    const { problem, busy } = this.data;
    this.problem.hidden = !problem;
    if (this.problem.textContent !== (problem ?? "")) fill(this.problem, ...plainly(problem ?? ""));
    this.messages.ariaInvalid = String(Boolean(problem));
    this.host.classList.toggle("stale", Boolean(problem));
    this.host.hidden = !this.viewer.drawing;
    this.busy.hidden = !busy && !this.isEdited;
    fill(this.summary, this.template.value.trim() ? "Your template, used for all sides" : "Supply a template");
  }

  close() {
    clearTimeout(this.timer);
    super.close();
  }
}

const HINT = ": a JSON list, or a request body with messages and tools";
const PROMPT_HINT = "End with the start of the assistant's reply, as for inference.";

/** @returns {{draft: Draft, unsent: unknown} | null} */
function keptDraft() {
  try {
    return JSON.parse(sessionStorage.getItem(DRAFT_KEY) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} messages */
function requestedPrompt(messages) {
  try {
    return JSON.parse(messages).add_generation_prompt;
  } catch {
    return undefined;
  }
}
