"""How an engine describes itself to the registry, and what it is given to load."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from inspector.engines.base import Engine
from inspector.engines.scripting import Call, Code
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.spec import SIDE_OPTIONS, Options, Value
from inspector.sources.hub_source import HubSource


@dataclass(frozen=True)
class Plan:
    """What a worker loads. Sides with equal plans share a worker."""

    engine: str
    source: str  # an absolute path for an engine that reads files; otherwise a name or an address
    version: str | None = None
    options: Options = ()
    origin: HubSource | None = None  # where on the Hub the files came from, with the commit as its revision

    def checked_options(self, *known: str) -> dict[str, Value]:
        """The options as a dict. Raises if one is not among the known ones."""
        for key, _ in self.options:
            if key not in known:
                allowed = (*known, *SIDE_OPTIONS)
                hint = did_you_mean(key, allowed) or f" It takes {', '.join(allowed)}."
                raise InspectorError(f"{self.engine} has no option {key}.{hint}")
        return dict(self.options)


@dataclass(frozen=True)
class EngineEntry:
    name: str  # in lower case; a spec starts with it
    load: Callable[[Plan], Engine]
    # What a side of this engine would do that needs the user's trust. Set it to None if the engine is harmless.
    risk: str | None = "run an engine that is not marked as harmless"
    harmless_options: Collection[str] = ()  # the options that a link may set without asking for trust
    packages: tuple[str, ...] = ()  # what `name==VERSION:` installs: its library first, then what that needs
    script: Callable[[Call], Code | None] = lambda call: None  # its lines in a repro script
    # An engine that reads files names their types (see sources/file_types.py), and their usual names in a folder.
    file_types: tuple[str, ...] = ()
    file_names: tuple[str, ...] = ()
    reads_folder: bool = False  # set this instead if it is given the whole folder
    # For any other engine, the source is a name or an address. This checks it and returns it in full.
    locate: Callable[[str], str] = str
    runs_users_code: bool = False  # if so, it may depend on files that we can't watch for edits
    watched_path: Callable[[str], str] = str  # the path, within a plan's source, whose edits reload the tokenizer

    @property
    def reads_files(self) -> bool:
        return self.reads_folder or bool(self.file_types)
