// The verdict, the findings, the two views and the details, with the selection that ties them together.

import { Versions } from "./chat-marks.js";
import { plainly } from "./chips.js";
import { causeDetails, regionDetails, tokenDetails } from "./details.js";
import { el, fill, firstWhere, grouped, switcher } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Findings } from "./findings.js";
import { LanesView } from "./lanes.js";
import { Overview } from "./overview.js";
import { ParagraphsView } from "./paragraphs.js";
import { Stages } from "./stages.js";
import { TurnMap } from "./turn-map.js";

/** @import { View } from "./drawing.js" */
/** @import { Explanation, Finding } from "./findings.js" */

const LEGEND = [
  ["warm0", "should match, but differs"],
  ["cut", "split differently"],
  ["partial", "part of a character"],
  ["byte", "byte token"],
  ["special", "special"],
  ["added", "added"],
  ["inserted", "+inserted"],
  ["unknown", "?unknown"],
  ["gap", "no token"],
  ["fault", "≠not the text"],
  ["masked", "carries loss"],
];

const PROVISIONAL = "Provisional: only the part in view has been tokenized. The verdict follows when you pause.";

export class Viewer {
  /**
   * @param {HTMLElement} host
   * @param {View} view Changed in place as the user chooses and selects.
   * @param {HTMLElement[]} tools More buttons for the toolbar.
   */
  constructor(host, view, tools = []) {
    this.view = view;
    this.tools = tools;
    /** @type {Drawing | null} */
    this.drawing = null;
    /** @type {LanesView | ParagraphsView | null} */
    this.shown = null;
    this.revealSelection = true;
    /** @type {Finding | null} The one whose place is selected. */
    this.finding = null;
    /** The verdict's colour, as the last findings gave it. */
    this.explainedTone = "";
    /** @type {[side: number, offset: number] | null} A click on provisional lanes, which counts once they settle. */
    this.clicked = null;
    this.onSelect = () => {};
    this.findings = new Findings((finding) => this.selectFinding(finding));
    this.host = host;
    this.versions = new Versions();
    this.turnMap = new TurnMap((token) => this.select(token));
    this.stages = new Stages();
    this.verdict = el("p", { class: "verdict", role: "status" });
    this.replay = el("p", { class: "replay" });
    this.toolbar = el("div", { class: "toolbar" });
    this.counter = el("span", { class: "counter" });
    this.steppers = [
      el(
        "button",
        { "aria-label": "Previous divergence", title: "Key: P or Shift+F8", onclick: () => this.step(-1) },
        "‹",
      ),
      el("button", { "aria-label": "Next divergence", title: "Key: N or F8", onclick: () => this.step(1) }, "›"),
    ];
    this.overview = new Overview((offset, tolerance) => this.jump(offset, tolerance));
    this.details = el("div", { class: "details", role: "region", "aria-label": "Selection" });
    this.port = el("div", {
      class: "port",
      tabindex: 0,
      role: "group",
      "aria-label": "Tokens. The arrow keys choose one.",
      onscroll: () => this.shown?.draw(),
      onmouseover: (/** @type {Event} */ event) => this.light(dataAt(event)),
      onmouseleave: () => this.light({}),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.move(event),
      onclick: (/** @type {Event} */ event) => {
        const { side, index, start } = dataAt(event);
        if (side && this.drawing?.window) this.clicked = [Number(side), this.drawing.base + Number(start)];
        this.select(side ? [Number(side), Number(index)] : null);
        if (side) this.details.scrollIntoView({ block: "nearest" });
      },
    });
    const legend = LEGEND.map(([style, name]) => el("span", { class: `chip ${style}` }, name));
    const stepper = el("div", { class: "stepper" }, this.steppers[0], this.counter, this.steppers[1]);
    this.outcome = el("div", { class: "outcome" }, this.verdict, stepper);
    // All that can arrive late is below the lanes, so that they hold still.
    fill(
      host,
      this.outcome,
      this.toolbar,
      this.port,
      this.overview.element,
      this.turnMap.element,
      this.replay,
      this.findings.element,
      this.versions.element,
      this.details,
      this.stages.element,
      el("div", { class: "legend" }, ...legend),
    );
    this.adopt(view);

    let width = this.port.offsetWidth;
    this.resizes = new ResizeObserver(() => {
      if (width !== this.port.offsetWidth) this.redraw(this.span?.[0]);
      else this.shown?.draw();
      width = this.port.offsetWidth;
    });
    this.resizes.observe(this.port);
  }

  /**
   * Take on a link's view. Its selection is shown once its tokens arrive.
   * @param {View} view
   */
  adopt(view) {
    Object.assign(this.view, view);
    this.drawing = this.shown = this.clicked = null;
    this.findings.dim();
    this.revealSelection = true;
    /** @type {(name: string, key: "mode" | "labels", choices: Record<string, string>) => HTMLElement} */
    const control = (name, key, choices) =>
      switcher(name, choices, this.view[key], (choice) => {
        Object.assign(this.view, { [key]: choice });
        this.redraw(this.span?.[0]);
      });
    fill(
      this.toolbar,
      control("View", "mode", { lanes: "Lanes", paragraphs: "Paragraphs" }),
      control("Labels", "labels", { text: "Text", id: "Id", bytes: "Bytes", offsets: "Offsets" }),
      ...this.tools,
    );
  }

  /**
   * What the app needs in order to tokenize only what is on the screen.
   * @param {number} lanes
   */
  sight(lanes) {
    const room = this.Shown.room(innerWidth - 200, Math.max(0.4 * innerHeight, 290), lanes); // as .port has it
    return { start: this.place[0], room: Math.min(Math.max(Math.round(room), 200), 20_000) };
  }

  get Shown() {
    return this.view.mode === "lanes" ? LanesView : ParagraphsView;
  }

  /** The first byte in sight, counted in the whole text, and by how many pixels its row is scrolled away. */
  get place() {
    const { shown } = this;
    if (!shown?.element.isConnected) return [0, 0];
    const [start] = shown.inSight;
    return [shown.drawing.base + start, this.port.scrollTop - shown.topOf(start)];
  }

  /** @param {any} data */
  show(data) {
    const [before, drawing] = [this.drawing, new Drawing(data)];
    const isEdit = before && !before.window && before.text !== drawing.text;
    const place = before?.window || drawing.window ? this.place : null;
    if (isEdit || typeof drawing.window?.edit === "number") this.view.token = this.view.divergence = null;
    this.drawing = drawing;
    this.finding = null;
    this.findings.dim();
    this.markProvisional(Boolean(drawing.window));
    if (drawing.window && place) {
      this.redraw(drawing.window.edit ?? undefined, place);
      return;
    }
    const isComplete = drawing.sides.every((side) => side.status !== "pending");
    this.colourVerdict(drawing);
    this.verdict.textContent = drawing.verdict;
    fill(this.replay, ...plainly(drawing.replay?.message ?? ""));
    this.overview.show(drawing);
    this.versions.show(drawing.versions);
    this.turnMap.show(drawing);
    this.host.classList.toggle(
      "has-mask",
      drawing.lanes.some((lane) => lane.mask),
    );
    this.redraw(isEdit ? firstDifference(before.bytes, drawing.bytes) : undefined, place);
    const [side, offset] = this.clicked ?? [-1, 0];
    const lane = drawing.lane(side);
    if (lane) this.select([side, lane.touching(offset, offset + 1)[0]]);
    this.clicked = null;
    if (this.revealSelection && isComplete) this.select(this.view.token, this.view.divergence);
    this.revealSelection &&= !isComplete;
  }

  /**
   * The verdict and the lanes keep their heights meanwhile, so that the page holds still.
   * @param {boolean} isProvisional
   */
  markProvisional(isProvisional) {
    if (this.host.classList.contains("provisional") === isProvisional) return;
    const parts = [this.outcome, this.port];
    const heights = parts.map((part) => (isProvisional ? `${part.offsetHeight}px` : ""));
    for (const [index, part] of parts.entries()) part.style.minHeight = heights[index];
    this.host.classList.toggle("provisional", isProvisional);
    if (isProvisional) Object.assign(this.verdict, { className: "verdict", textContent: PROVISIONAL });
  }

  /**
   * The findings of the drawing that is shown.
   * @param {Explanation} explanation
   * @param {HTMLElement[][]} tools The buttons for each finding.
   */
  explain(explanation, tools = []) {
    if (!this.drawing) return;
    this.drawing.explain(explanation);
    this.findings.show(explanation, this.drawing, tools);
    this.explainedTone = explanation.tone;
    if (this.verdict.textContent !== explanation.verdict) this.verdict.textContent = explanation.verdict;
    this.colourVerdict(this.drawing);
    this.describe();
  }

  /**
   * Until a new text is explained, the last one's colour stays, so that it doesn't flicker at each key.
   * @param {Drawing} drawing
   */
  colourVerdict({ tone, sides, text }) {
    const isWaiting = tone === "unfinished" && sides.every((side) => side.status === "ran");
    this.verdict.className = `verdict ${!isWaiting ? tone : text ? this.explainedTone : ""}`;
  }

  /**
   * @param {number} [offset] Where to look; by default, where the user was looking.
   * @param {number[] | null} [place] That, if it was in another part of the text.
   */
  redraw(offset, place) {
    if (!this.drawing) return;
    const { port, view, drawing } = this;
    const [top, inSight] = [port.scrollTop, this.shown?.inSight[0] ?? 0];
    const shown = new this.Shown(port, drawing, view.labels, () => this.mark());
    this.shown = shown;
    const isEmpty = !this.drawing.lanes.some((lane) => lane.length || this.drawing?.bytes.length);
    const content = isEmpty ? el("p", { class: "empty" }, "Tokens appear here as you type.") : shown.element;
    if (content.parentNode !== port) fill(port, content);
    const start = place ? Math.min(Math.max(place[0] - drawing.base, 0), drawing.bytes.length) : inSight;
    port.scrollTop = place ? shown.topOf(start) + place[1] : top;
    if (place && offset === undefined) shown.draw();
    else shown.reveal(offset ?? start);
    if (!drawing.window) this.overview.element.hidden = port.scrollHeight <= port.clientHeight;
    this.describe();
  }

  /** The drawing, unless it is provisional. Nothing in such a one can be selected or counted. */
  get settled() {
    return this.drawing?.window ? null : this.drawing;
  }

  /** The selected token, if there is such a one: a link's may be out of range. */
  get token() {
    const [side, index] = this.view.token ?? [-1, -1];
    const lane = this.settled?.lane(side);
    return lane && index >= 0 && index < lane.length ? { lane, index } : null;
  }

  get divergence() {
    const { divergence } = this.view;
    return divergence !== null && this.settled?.divergences.starts[divergence] !== undefined ? divergence : null;
  }

  /** @returns {[number, number] | null} The selected bytes. */
  get span() {
    const { drawing, token, divergence } = this;
    if (drawing && divergence !== null)
      return [drawing.divergences.starts[divergence], drawing.divergences.ends[divergence]];
    return token ? [token.lane.starts[token.index], token.lane.ends[token.index]] : (this.finding?.span ?? null);
  }

  /** @param {Finding} finding */
  selectFinding(finding) {
    if (this.settled) this.select(...this.settled.placeOf(finding), finding);
  }

  /**
   * @param {View["token"]} token
   * @param {number | null} divergence By default, the one that the token lies in.
   * @param {Finding | null} finding
   */
  select(token, divergence = null, finding = null) {
    Object.assign(this.view, { token: this.settled && token, divergence });
    this.finding = finding;
    const chosen = this.token;
    if (chosen) {
      const found = chosen.lane.divergenceOf(chosen.index);
      this.view.divergence = found < 0 ? null : found;
      this.shown?.reveal(chosen.lane.starts[chosen.index], token);
    } else if (this.span) {
      this.shown?.reveal(this.span[0]);
    }
    this.findings.mark(finding);
    this.mark();
    this.describe();
    this.onSelect();
  }

  /** @param {number} direction */
  step(direction) {
    const stops = this.settled?.stops;
    if (!stops?.length) return;
    const current = this.divergence ?? (direction > 0 ? -1 : Infinity);
    const at = firstWhere(stops.length, (each) => (direction > 0 ? stops[each] > current : stops[each] >= current));
    this.select(null, stops.at((direction > 0 ? at : at - 1) % stops.length));
    this.port.scrollIntoView({ block: "nearest" });
  }

  /** @type {(offset: number, tolerance: number) => void} */
  jump(offset, tolerance) {
    if (!this.settled) return;
    const { stops, divergences } = this.settled;
    const near = stops[firstWhere(stops.length, (each) => divergences.ends[stops[each]] >= offset - tolerance)];
    if (divergences.starts[near] <= offset + tolerance) this.select(null, near);
    else this.shown?.reveal(offset);
  }

  /**
   * Previous and next. The function keys work while typing too.
   * @param {KeyboardEvent} event
   */
  shortcut(event) {
    const target = event.composedPath()[0];
    const isTyping =
      target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && target.type === "text");
    const byLetter =
      isTyping || event.ctrlKey || event.metaKey || event.altKey ? 0 : { n: 1, p: -1 }[event.key.toLowerCase()];
    const direction = event.key === "F8" ? (event.shiftKey ? -1 : 1) : byLetter;
    if (!direction) return;
    event.preventDefault();
    this.step(direction);
  }

  /** @param {KeyboardEvent} event */
  move(event) {
    const lanes = this.settled?.lanes.filter((lane) => lane.length) ?? [];
    if (event.key === "Escape") this.select(null);
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!steps || !lanes.length || (!this.token && steps[1])) return; // with no selection, up and down scroll
    event.preventDefault();
    const { lane, index } = this.token ?? { lane: lanes[0], index: -steps[0] };
    const next = lanes[lanes.indexOf(lane) + steps[1]] ?? lane;
    const wanted = next === lane ? index + steps[0] : next.touching(lane.starts[index], lane.ends[index])[0];
    this.select([next.side, Math.min(Math.max(wanted, 0), next.length - 1)]);
    this.details.scrollIntoView({ block: "nearest" });
  }

  /**
   * Light the same bytes in every lane.
   * @param {DOMStringMap} hovered
   */
  light(hovered) {
    const [start, end] = [Number(hovered.start), Number(hovered.end)];
    for (const cell of this.cells("[data-start]")) {
      const [from, to] = [Number(cell.dataset.start), Number(cell.dataset.end)];
      cell.classList.toggle("lit", (from < end && to > start) || (from === start && to === end));
    }
  }

  /** Show the selection on whatever is drawn. */
  mark() {
    const [side, index] = this.view.token ?? [];
    for (const cell of this.cells(".selected, .current")) cell.classList.remove("selected", "current");
    for (const cell of this.cells(`[data-side="${side}"][data-index="${index}"]`)) cell.classList.add("selected");
    const current = this.view.mode === "lanes" ? "data-band" : "data-divergence";
    for (const cell of this.cells(`[${current}="${this.divergence}"]`)) cell.classList.add("current");
    const [start, end] = this.finding?.span ?? [0, 0];
    for (const gap of this.cells(".gap")) {
      gap.classList.toggle("selected", Number(gap.dataset.start) < end && Number(gap.dataset.end) > start);
    }
    if (this.shown && this.settled) this.overview.follow(this.shown.inSight);
  }

  /** @param {string} selector */
  cells(selector) {
    return /** @type {NodeListOf<HTMLElement>} */ (this.port.querySelectorAll(selector));
  }

  describe() {
    const { settled: drawing, token, divergence, span } = this;
    if (!drawing) return;
    const [total, at] = [drawing.stops.length, drawing.stops.indexOf(divergence ?? -1)];
    // Where only some divergences are visited, they go by another name, since they are numbered apart.
    const isAll = total === drawing.divergences.starts.length;
    const [one, many] = isAll ? ["divergence", "divergences"] : ["mismatch", "mismatches"];
    const all = `${total ? grouped(total) : "No"} ${total === 1 ? one : many}`;
    const place = at < 0 ? "" : drawing.lineAndColumn(drawing.divergences.starts[drawing.stops[at]]);
    this.counter.textContent = at < 0 ? all : `${grouped(at + 1)} of ${isAll ? grouped(total) : all}: ${place}`;
    for (const button of this.steppers) button.disabled = !total;
    const causes = divergence !== null && causeDetails(drawing, divergence);
    this.host.classList.toggle("has-token", Boolean(token && !this.finding));
    if (token) fill(this.details, causes, ...tokenDetails(drawing, token.lane, token.index));
    else if (span) fill(this.details, causes, ...regionDetails(drawing, span, divergence));
    else
      fill(this.details, el("p", { class: "muted" }, "Click a token to see its id, bytes, code points and offsets."));
  }
}

/** @param {Event} event */
function dataAt(event) {
  const cell = event.target instanceof Element ? event.target.closest("[data-start]") : null;
  return cell instanceof HTMLElement ? cell.dataset : {};
}

/** @type {(one: Uint8Array, other: Uint8Array) => number} */
function firstDifference(one, other) {
  let at = 0;
  while (at < other.length && one[at] === other[at]) at++;
  return at;
}
