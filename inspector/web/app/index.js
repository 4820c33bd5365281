// The app's entry point. Streamlit calls this function each time that it draws one of the components.
import { ChatPage } from "./chat.js";
import { Checklist } from "./checklist.js";
import { ComparePage } from "./compare.js";
import { FindingList } from "./finding-list.js";
import { RunLink, RunProgress } from "./run-parts.js";
import { SidesPage } from "./sides-page.js";
import { Tab } from "./tab.js";

const COMPONENTS = {
  sides: SidesPage,
  compare: ComparePage,
  chat: ChatPage,
  checklist: Checklist,
  findings: FindingList,
  progress: RunProgress,
  link: RunLink,
};

/** @type {WeakMap<object, import("./component.js").Component>} */
const mounted = new WeakMap();
const tab = new Tab();

/**
 * @param {object} mount
 * @param {[keyof typeof COMPONENTS, any]} mount.data The component's name, and what ui/component.py gave it.
 * @param {HTMLElement | ShadowRoot} mount.parentElement
 * @param {(name: string, value: unknown) => void} mount.setTriggerValue
 */
export default function render({ data: [name, data], parentElement, setTriggerValue }) {
  const component = mounted.get(parentElement) ?? new COMPONENTS[name](parentElement, tab);
  mounted.set(parentElement, component);
  component.rerun = (page) => setTriggerValue("run", page ?? true);
  component.mount(data);
  return () => component.close();
}
