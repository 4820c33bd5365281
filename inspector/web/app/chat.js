// The Chat page's component: the messages, the switch, the template and the viewer, kept in step with chat.py.

import { plainly } from "../viewer/chips.js";
import { el, fill, letter } from "../viewer/dom.js";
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
    this.messages = el("textarea", { ...typed, id: "messages", rows: 6, "aria-describedby": "problem" });
    /** @type {[side: number, source: string] | null} The model's own template, which the box shows until it is edited. */
    this.own = null;
    const placeholder = "No side has a template. Paste one, written in Jinja.";
    this.template = el("textarea", { ...typed, id: "template", rows: 6, placeholder });
    this.prompt = el("input", { type: "checkbox", onchange: () => this.edited(0) });
    this.whose = el("span", { class: "muted" });
    const restore = () => {
      this.template.value = this.own?.[1] ?? "";
      this.template.focus();
      this.edited(0);
    };
    this.restorer = el("button", { hidden: true, onclick: restore }, "Restore");
    this.problem = el("p", { id: "problem", class: "problem", role: "alert", hidden: true });
    this.busy = el("span", { class: "muted size" }, el("span", { class: "spinner" }), "Rendering…");
    const editing = el(
      "div",
      { class: "drafts" },
      el(
        "div",
        {},
        el("p", {}, el("label", { for: "messages" }, "Messages"), el("span", { class: "muted" }, HINT)),
        this.messages,
      ),
      el(
        "div",
        {},
        el("p", {}, el("label", { for: "template" }, "Template"), this.whose, this.restorer),
        this.template,
      ),
      el(
        "div",
        { class: "options" },
        el("label", { title: PROMPT_HINT }, this.prompt, "Add the generation prompt"),
        this.busy,
      ),
    );
    this.root.classList.add("chat");
    this.root.dataset.parts = "all";
    fill(this.root, editing, this.problem, this.host);
  }

  /** @returns {Draft} */
  get draft() {
    const template = this.template.value === this.own?.[1] ? "" : this.template.value;
    return { messages: this.messages.value, generation_prompt: this.prompt.checked, template };
  }

  /** @param {Draft} draft */
  write({ messages, generation_prompt, template }) {
    Object.assign(this.messages, { value: messages, disabled: false });
    Object.assign(this.template, { value: template || (this.own?.[1] ?? ""), disabled: false });
    this.prompt.checked = generation_prompt;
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
      this.inquiry.forget();
      if (!data.drawing.replay && !data.busy) this.forgetLink();
    }
    this.inquiry.update(data, this.version);
    this.showOwnTemplate(data.own_template);
    this.showState();
    if (action?.type === "link" && data.link) this.link.copy(data.link);
    this.channel.resume(
      data.busy || !this.epoch || (data.version !== this.version && Boolean(data.drawing)),
      data.unfinished,
    );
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

  /** @param {[number, string] | null} own */
  showOwnTemplate(own) {
    // A text box turns CR LF into LF, and must not take that for an edit.
    const source = own?.[1].replace(/\r\n?/g, "\n") ?? "";
    if (source !== (this.own?.[1] ?? "") && !this.draft.template) this.template.value = source;
    this.own = own && [own[0], source];
  }

  showState() {
    const { problem, busy } = this.data;
    this.problem.hidden = !problem;
    if (this.problem.textContent !== (problem ?? "")) fill(this.problem, ...plainly(problem ?? ""));
    this.messages.ariaInvalid = String(Boolean(problem));
    this.host.classList.toggle("stale", Boolean(problem));
    this.host.hidden = !this.viewer.drawing;
    this.busy.hidden = !busy && !this.isEdited;
    const isSupplied = Boolean(this.draft.template.trim());
    const own = this.own ? `: that of ${letter(this.own[0])}. Edit it to try a change on every side.` : "";
    this.whose.textContent = isSupplied ? ": yours, used for all sides" : own;
    this.restorer.hidden = !isSupplied;
  }

  close() {
    clearTimeout(this.timer);
    super.close();
  }
}

const HINT = ": a JSON list, a request body or a ShareGPT row";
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
