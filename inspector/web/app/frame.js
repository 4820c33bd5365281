// What depends on Streamlit's own frame.

/** Whether Streamlit is connected, and is not running a page. */
export function isIdle() {
  return Boolean(
    document.querySelector('[data-test-script-state="notRunning"][data-test-connection-state="CONNECTED"]'),
  );
}

/**
 * Streamlit draws an open menu at the end of the document. Let Tab go from the menu's button into it.
 * @param {KeyboardEvent} event
 */
export function enterMenu(event) {
  const isOnButton = document.activeElement?.matches('[data-testid="stPopoverButton"][aria-expanded="true"]');
  if (event.key !== "Tab" || event.shiftKey || !isOnButton) return;
  const controls = document.querySelectorAll('[data-testid="stPopoverBody"] :is(button, input):enabled');
  const first = [...controls].find((each) => each instanceof HTMLElement && each.tabIndex >= 0 && each.offsetParent);
  if (!(first instanceof HTMLElement)) return;
  event.preventDefault();
  first.focus();
}

/**
 * In a narrow window the navigation is a drawer, which Streamlit leaves open over the page that was chosen.
 * @param {MouseEvent} event
 */
export function closeDrawer(event) {
  const drawer = '[data-testid="stSidebar"][data-collapsed="false"]';
  if (!(event.target instanceof Element && event.target.closest(`${drawer} a`))) return;
  const closer = `${drawer} [data-testid="stSidebarCollapseButton"] button`;
  setTimeout(() => /** @type {HTMLElement | null} */ (document.querySelector(closer))?.click());
}
