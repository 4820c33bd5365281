"""Proposals that give a model's folder the reference's chat templates."""

from collections.abc import Iterator

from inspector.edits.proposal import Proposal, propose
from inspector.edits.vocabulary import CONFIG
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.edits import Edit
from inspector.sources.file_types import TEMPLATES_FOLDER
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import Folder

# The library takes the template named tool_use, if there is one, for any chat that has tools.
_FILES = {"default": "chat_template.jinja", "tool_use": f"{TEMPLATES_FOLDER}/tool_use.jinja"}


def wanted_templates(faults: Faults) -> dict[str, str]:
    """The reference's templates, by name."""
    if not faults.reference:
        return {}
    default, tool_use = (faults.reference.ask(Engine.own_template, chat) for chat in (Chat([]), Chat([], [{}])))
    named = {"default": default, "tool_use": None if tool_use == default else tool_use}
    return {name: template for name, template in named.items() if template is not None}


def template_proposals(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    if not (wanted := wanted_templates(faults)):
        return
    if not any(file in folder.contents for file in _FILES.values()):  # the library prefers these files to the config
        yield from propose(_in_the_config(folder, wanted), is_setting=True)
        return
    for name, file in _FILES.items():
        if (old := folder.read(file)) != (new := wanted.get(name)):
            edit = Edit(file, "", old, new, "template", "add" if old is None else "replace" if new else "remove")
            yield from propose([edit], is_setting=True)


def _in_the_config(folder: Folder, wanted: dict[str, str]) -> list[Edit]:
    """It holds either one template, or a list of named ones."""
    written = (folder.read(CONFIG) or {}).get("chat_template")
    own = {each["name"]: each["template"] for each in written} if isinstance(written, list) else {}
    named = {name: template for name, template in (own | wanted).items() if name in wanted or name not in _FILES}
    listed = [{"name": name, "template": template} for name, template in named.items()]
    value = named["default"] if list(named) == ["default"] and not own else listed
    return folder.setting(CONFIG, "chat_template", value, "template")
