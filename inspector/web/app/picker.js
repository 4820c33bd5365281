// The sides' cards with their buttons, and the box that adds a side.

import { sideCard } from "../viewer/cards.js";
import { el, fill, letter } from "../viewer/dom.js";
import { distinctions } from "../viewer/names.js";

/** @typedef {import("../viewer/drawing.js").Facts & {key: string}} KeyedFacts */
/** @typedef {{label: string, spec: string, hint: string, isTemplate?: boolean}} Choice */

export class Picker {
  /** @param {(action: import("./tab.js").Action) => void} act */
  constructor(act) {
    this.act = act;
    /** @type {Choice[]} */
    this.choices = [];
    /** @type {Choice[]} */
    this.listed = [];
    this.active = -1;
    /** @type {Map<string, {state: string, card: HTMLElement}>} */
    this.cards = new Map();
    this.list = el("ul", { id: "choices", role: "listbox", hidden: true });
    this.input = specInput({
      role: "combobox",
      "aria-label": "Add a tokenizer",
      "aria-controls": "choices",
      "aria-expanded": "false",
      onclick: () => this.suggest(),
      oninput: () => this.suggest(),
      onblur: () => this.close(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.press(event),
    });
    this.adder = el("div", { class: "adder" }, this.input, this.list);
    this.element = el("div", { class: "sides" }, this.adder);
  }

  /** @param {{sides: KeyedFacts[], suggestions: string[][], templates: string[][], limits: {sides: number}}} data */
  show({ sides, suggestions, templates, limits }) {
    this.choices = [
      ...suggestions.map(([label, spec, hint]) => ({ label, spec, hint })),
      ...templates.map(([label, spec, example]) => ({
        label,
        spec,
        hint: example,
        isTemplate: true,
      })),
    ];
    this.input.disabled = sides.length >= limits.sides;
    this.input.placeholder = this.input.disabled
      ? `${limits.sides} tokenizers is the limit`
      : "+ Add a tokenizer, or paste ids";
    // A card is rebuilt only when it changes, and never while it is being edited.
    const before = this.cards;
    const focused = this.element.querySelector(".card :focus");
    const focusedPlace = [...this.element.children].findIndex((each) => each.contains(focused));
    this.cards = new Map();
    distinctions(sides).forEach((distinction, index) => {
      const side = sides[index];
      const [old, state] = [before.get(side.key), JSON.stringify([side, index, distinction])];
      const isKept = old && (old.state === state || old.card.querySelector("input"));
      this.cards.set(side.key, isKept ? old : { state, card: this.card(side, index, distinction) });
    });
    const cards = [...this.cards.values()].map(({ card }) => card);
    for (const { card } of before.values()) if (!cards.includes(card)) card.remove();
    cards.forEach((card, index) => {
      if (this.element.children[index] !== card) this.element.children[index].before(card);
    });
    if (focused && !focused.matches(":focus")) {
      // Its card was rebuilt, moved or removed. Stay at that place, but never on another side's Allow.
      const card = cards[focusedPlace];
      const same = [...(card?.querySelectorAll("button") ?? [])].find(
        (each) => each.matches(".tool, .name") && each.textContent === focused.textContent,
      );
      (same ?? (card ? editButton(card) : this.input)).focus();
    }
  }

  /**
   * @param {KeyedFacts} side
   * @param {number} index
   * @param {string} distinction
   */
  card(side, index, distinction) {
    const action = (/** @type {string} */ type) => () => this.act({ type, side: side.key });
    /** @type {(sign: string, name: string, onclick: () => void) => HTMLElement} */
    const tool = (sign, name, onclick) =>
      el("button", { class: "tool", title: name, "aria-label": name, onclick }, sign);
    const tools = [
      index > 0 && tool("⇤", `Make ${letter(index)} the reference`, action("promote")),
      tool("✎", `Edit ${letter(index)}`, () => this.edit(card, side)),
      tool("✕", `Remove ${letter(index)}`, action("remove")),
    ];
    const remedy =
      (side.status === "held" && el("button", { class: "primary", onclick: action("allow") }, "Allow and run")) ||
      (side.status === "failed" && el("button", { onclick: action("retry") }, "Try again"));
    const card = sideCard(side, index, distinction, tools, remedy);
    return card;
  }

  /**
   * @param {HTMLElement} card
   * @param {KeyedFacts} side
   */
  edit(card, side) {
    const input = specInput({
      "aria-label": "Spec",
      onblur: () => box.remove(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        const { key } = event;
        if (key === "Enter" && input.value.trim()) this.act({ type: "edit", side: side.key, spec: input.value });
        if (key !== "Enter" && key !== "Escape") return;
        event.preventDefault(); // or Enter would press the button that it lands on
        editButton(card).focus();
      },
    });
    const hint = el("p", { class: "note" }, "ENGINE:SOURCE,OPTION=VALUE. Enter applies it.");
    const box = card.appendChild(el("div", {}, input, hint));
    input.value = side.spec;
    input.focus();
  }

  suggest() {
    const typed = this.input.value.trim();
    const words = typed.slice(0, 200).split(/\s+/).map(bare);
    const text = (/** @type {Choice} */ each) => [each.label, each.spec, each.hint].map(bare).join(" ");
    const isLabel = (/** @type {Choice} */ each) => Number(bare(each.label) === words.join(""));
    const matches = this.choices
      .filter((each) => isLabel(each) || words.every((word) => text(each).includes(word)))
      .sort((one, other) => isLabel(other) - isLabel(one));
    const asTyped = { label: "Use what I typed", spec: typed, hint: "a Hub id, address, path, spec or ids" };
    // Words such as "bert" or "GPT-3.5" are a search, unless they are the whole of a name such as "gpt2".
    const isName = matches.some((each) => each.spec.split(",")[0].split(/[:/]/).at(-1) === typed);
    const isSearch = /^[a-z][\w .-]*$/i.test(typed) && !isName && matches.length > 0;
    this.listed = !typed ? matches : isSearch ? [...matches, asTyped] : [asTyped, ...matches];
    const options = this.listed.map((choice, index) =>
      el(
        "li",
        // On mousedown, before the input loses its focus and closes the list.
        {
          id: `choice${index}`,
          role: "option",
          onmousedown: (/** @type {Event} */ event) => this.choose(choice, event),
        },
        el("b", {}, choice.label),
        el("span", { class: "muted" }, choice.hint),
        !choice.isTemplate && el("code", {}, choice.spec.slice(0, 200)),
      ),
    );
    fill(this.list, ...options);
    this.list.hidden = false;
    this.input.ariaExpanded = "true";
    this.highlight(typed ? 0 : -1);
  }

  /** @param {number} index */
  highlight(index) {
    this.active = index;
    for (const [place, option] of [...this.list.children].entries()) option.ariaSelected = String(place === index);
    this.input.setAttribute("aria-activedescendant", index < 0 ? "" : `choice${index}`);
    this.list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") this.close();
    else if (this.list.hidden && (step || event.key === "Enter")) this.suggest();
    else if (step) this.highlight(Math.min(Math.max(this.active + step, 0), this.listed.length - 1));
    else if (event.key === "Enter" && this.active >= 0) this.choose(this.listed[this.active], event);
  }

  /**
   * @param {Choice} choice
   * @param {Event} event
   */
  choose(choice, event) {
    event.preventDefault();
    this.input.value = choice.isTemplate ? choice.spec : "";
    if (!choice.isTemplate) this.act({ type: "add", spec: choice.spec });
    this.close();
  }

  close() {
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
  }
}

/**
 * A name without what people write in many ways, so that "gpt4o" finds "GPT-4o".
 * @param {string} name
 */
function bare(name) {
  return name.toLowerCase().replace(/[\s._-]/g, "");
}

/** @param {HTMLElement} card */
function editButton(card) {
  return /** @type {HTMLElement} */ (card.querySelector('[aria-label^="Edit"]'));
}

/** @param {Record<string, unknown>} attributes */
function specInput(attributes) {
  const input = el("input", { type: "text", spellcheck: "false", autocomplete: "off", ...attributes });
  // Some browsers drop a paste's line breaks, which would run one id into the next.
  input.onpaste = (event) => {
    event.preventDefault();
    document.execCommand("insertText", false, event.clipboardData?.getData("text/plain").replace(/[\r\n]+/g, " "));
  };
  // Chromium has one undo history a page, which would bring the focus here from the text box.
  input.onbeforeinput = (event) => input.matches(":focus") || event.preventDefault();
  return input;
}
