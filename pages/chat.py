"""The Chat page."""

from inspector.ui.chat import chat_menus, chat_panel
from inspector.ui.shell import sides_panel

chat_panel(sides_panel(menus=chat_menus))
