"""Why sides differ, and what one side breaks by itself: causes, checks, and the shortest text that shows them."""
