// The Chat page: the messages, the template, the switch and the lanes.

import { el, fill, letter } from "../viewer/dom.js";
import { LanesPage } from "./lanes-page.js";

const HINT = ": a JSON list, a request body or a ShareGPT row";
const PROMPT_HINT = "End with the start of the assistant's reply, as for inference.";

export class ChatPage extends LanesPage {
  /** @param {ConstructorParameters<typeof LanesPage>} parts */
  constructor(...parts) {
    super(...parts);
    /** @type {unknown} What the pasted request last said of the generation prompt. */
    this.requested = undefined;
    /** The template in use unless the user gives another. The box shows it until then. */
    this.standard = "";

    const box = { spellcheck: "false", disabled: true, rows: 6 };
    const placeholder = "No side has a template. Paste one, written in Jinja.";
    this.messages = el("textarea", {
      ...box,
      id: "messages",
      "aria-describedby": "problem",
      oninput: () => this.editMessages(),
    });
    this.template = el("textarea", { ...box, id: "template", placeholder, oninput: () => this.editTemplate() });
    this.prompt = el("input", { type: "checkbox", onchange: () => this.edited({}) });
    this.whose = el("span", { class: "muted" });
    const restore = () => {
      this.tab.checkpoint("Your template was set aside.");
      this.template.value = this.standard;
      this.template.focus();
      this.edited({ template: "" });
    };
    this.restorer = el("button", { hidden: true, onclick: restore }, "Restore");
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
        this.undo,
        this.busy,
      ),
    );
    this.root.classList.add("chat");
    fill(this.root, this.lost, this.notice, this.picker.element, editing, this.problem, this.host);
  }

  /** @param {import("./history.js").Desk} desk */
  write({ texts, generation_prompt }) {
    Object.assign(this.messages, { value: texts.messages, disabled: false });
    Object.assign(this.template, { value: texts.template || this.standard, disabled: false });
    this.prompt.checked = generation_prompt;
    this.requested = requestedPrompt(texts.messages);
  }

  editMessages() {
    const requested = requestedPrompt(this.messages.value) ?? this.requested;
    if (requested !== this.requested) this.prompt.checked = requested === true;
    this.requested = requested;
    this.edited({ messages: this.messages.value });
  }

  editTemplate() {
    const { value } = this.template;
    this.edited({ template: value === this.standard ? "" : value });
  }

  /** @param {{messages?: string, template?: string}} texts */
  edited(texts) {
    const { tab } = this;
    if (tab.desk) tab.edit({ texts: { ...tab.desk.texts, ...texts }, generation_prompt: this.prompt.checked });
    this.follow({});
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    super.follow(update);
    const { desk, state, isBehind } = this.tab;
    const [side, source] = state.default_template ?? [null, ""];
    if ("default_template" in update || update.desk) {
      // A text box turns CR LF into LF, and must not take that for an edit.
      const standard = source.replace(/\r\n?/g, "\n");
      if (standard !== this.standard && !desk?.texts.template) this.template.value = standard;
      this.standard = standard;
    }
    const isSupplied = Boolean(desk?.texts.template.trim());
    const owner = side === null ? "that of the request, used for all sides" : `that of ${letter(side)}`;
    const standard = source && `: ${owner}. Edit it to try a change on every side.`;
    const whose = isSupplied ? ": yours, used for all sides" : standard;
    if (this.whose.textContent !== whose) this.whose.textContent = whose;
    this.restorer.hidden = !isSupplied;
    this.messages.ariaInvalid = String(!this.problem.hidden);
    this.host.hidden = !this.viewer.drawing;
    this.busy.hidden = Boolean(this.viewer.drawing) || !isBehind || !this.problem.hidden;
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
