// Streamlit draws an open menu at the end of the document, and leaves the focus on its button.

/**
 * Let Tab go from an open menu's button into the menu.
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
