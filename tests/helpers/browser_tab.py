"""A tab with no browser. It speaks the socket's protocol to a conversation, as web/app/tab.js does."""

import json
import time

from inspector.ui.conversation import Conversation
from inspector.ui.messages import Request
from inspector.ui.workspace import Workspace
from tests.helpers.harness import link_to


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class BareTab:
    def __init__(self, specs, text, page="compare", *, shared=False, room=200):
        self.workspace = Workspace(shared=shared)
        self.conversation = Conversation(self.workspace)
        self.page, self.room, self.state, self.number = page, room, {}, 0
        self.step = {"epoch": None, "settings": {}, "generation_prompt": False}
        self.act(type="open", address=link_to("/", specs, text))
        self.settle()

    def send(self, start=0, **fields):
        self.number += 1
        known = {name: self.step[name] for name in ("epoch", "settings", "generation_prompt")}
        known |= {"number": self.number, "page": self.page, "sight": {"start": start, "room": self.room}}
        return self.listen([Request.model_validate(known | fields)])

    def listen(self, requests=()):
        update = json.loads(self.conversation.answer(requests) or "{}")
        self.state |= update
        self.step = update.get("step", self.step)
        return update

    def act(self, **action):
        return self.send(action=action)

    def type(self, start, end, inserted, box="text", top=0):
        """The offsets count code points. `top` is the first byte in sight."""
        text = self.step["texts"][box]
        self.step["texts"][box] = text[:start] + inserted + text[end:]
        return self.send(top, splices={box: (units(text[:start]), units(text[:end]), inserted)})

    def until(self, is_done):
        deadline = time.monotonic() + 60
        while not is_done():
            assert time.monotonic() < deadline
            time.sleep(0.005)
            self.listen()

    def settle(self):
        """Wait for the lanes of the whole text."""
        editor = self.workspace.editor
        self.until(
            lambda: editor(self.page).is_settled and not editor(self.page).preview and not self.state["is_behind"]
        )

    def link(self):
        self.state.pop("link", None)
        self.act(type="link", address="/")
        self.until(lambda: "link" in self.state)
        return self.state["link"]
