// The app's entry point. Streamlit calls this function with each answer from the server.
import { ChatPage } from "./chat.js";
import { FindingList } from "./finding-list.js";
import { ComparePage } from "./page.js";

const COMPONENTS = { compare: ComparePage, chat: ChatPage, findings: FindingList };

/** @type {WeakMap<object, InstanceType<(typeof COMPONENTS)[keyof typeof COMPONENTS]>>} */
const mounted = new WeakMap();

/**
 * @param {object} mount
 * @param {[keyof typeof COMPONENTS, any]} mount.data The component's name, and the server's answer.
 * @param {HTMLElement | ShadowRoot} mount.parentElement
 * @param {(name: string, value: unknown) => void} mount.setTriggerValue
 */
export default function render({ data: [name, answer], parentElement, setTriggerValue }) {
  const component = mounted.get(parentElement) ?? new COMPONENTS[name](parentElement);
  mounted.set(parentElement, component);
  component.update(answer, setTriggerValue);
  return () => component.close();
}
