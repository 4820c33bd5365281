"""The one way to name a side: `[ENGINE[==VERSION]:]SOURCE[@REVISION][,OPTION=VALUE]...`."""

import re
from dataclasses import dataclass

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_SPEC_CHARACTERS
from inspector.model.pasted_ids import looks_like_ids, parse_row

Value = bool | int | str
Options = tuple[tuple[str, Value], ...]

SIDE_OPTIONS = ("name", "add_special", "parse_special")  # these are ours, so no library's loader sees them

_PREFIX = re.compile(r"(?!(?:https?|hf|sample|upload):)([A-Za-z][\w.-]*)(?:==([^:]*))?:")
_CODE = re.compile(r"[^:]+\.py:[\w.]+(?:,|$)")
_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+){0,3}(?:(?:a|b|rc)[0-9]+)?(?:\.(?:post|dev)[0-9]+)?")
_FIELD = r'"(?:[^"]|"")*+"(?=,|$)|(?!")[^,]*'
_SOURCE = re.compile(_FIELD)
_COMMAND = re.compile(rf".*?(?=,\s*(?:{'|'.join(SIDE_OPTIONS)})\s*=|\Z)", re.S)  # it keeps its own quotes and commas
_OPTION = re.compile(rf",\s*([A-Za-z][A-Za-z0-9_]*)\s*=({_FIELD})")
_SECRETS = (
    re.compile(r"^((?>[^,]*?://))[^/\s]*(?=@)"),  # user:password@
    re.compile(r"^((?>[^,]*?://)[^,?]*+\?)[^,]+"),  # a query
    re.compile(rf"(,\s*+(?:token|use_auth_token|api_key)\s*+=)(?:{_FIELD}|.*)", re.I),
)


@dataclass(frozen=True)
class Spec:
    """A parsed spec. `source` keeps any `@REVISION`, because a path may hold an @ of its own."""

    engine: str | None
    source: str
    version: str | None = None
    options: Options = ()

    def option(self, key: str) -> Value | None:
        return dict(self.options).get(key)

    @property
    def loader_options(self) -> Options:
        return tuple((key, value) for key, value in self.options if key not in SIDE_OPTIONS)

    @property
    def label(self) -> str:
        """The `name` option, or else the last part of the source with its options."""
        if (given := self.option("name")) is not None:
            return str(given)
        if self.engine == "ids":
            return "pasted ids"
        *folders, last = self.source.rstrip("/").split("/")
        is_generic = last.startswith(("tokenizer.", "spiece.", "sentencepiece.", "vocab.", "tekken."))
        if self.engine == "command":
            return str(Spec(self.engine, re.sub(r"[^\s'\"]*/", "", self.source), None, self.options)).partition(":")[2]
        if "://" in self.source:
            last = self.source
        elif self.source.startswith("upload:"):  # it is named after its largest file, and the number of others
            last = re.sub(r"\+([0-9]{1,9})$", lambda others: f" ({int(others[1]) + 1} files)", last)
        elif is_generic and folders and folders[-1].strip("."):
            last = f"{folders[-1]}/{last}"
        return str(Spec(None, last or "/", None, self.options))

    def __str__(self) -> str:
        prefix = f"{self.engine}{f'=={self.version}' if self.version else ''}:" if self.engine else ""
        return (
            prefix
            + (self.source if self.engine in ("ids", "command") else _quoted(self.source))
            + "".join(f",{key}={_written(value)}" for key, value in self.options)
        )


def parse_spec(written: str) -> Spec:
    """Parse a spec without looking at the disk or the network.

    >>> parse_spec("tiktoken:cl100k_base,parse_special=false").options
    (('parse_special', False),)
    """
    engine, version, rest = _split_engine(written.strip())
    if engine == "ids":
        return Spec(engine, str(parse_row(rest)), version)
    if len(written) > MAX_SPEC_CHARACTERS:
        raise InspectorError(
            f"The spec is over {MAX_SPEC_CHARACTERS:,} characters. Give a name or a path, not contents."
        )
    source = (_COMMAND if engine == "command" else _SOURCE).match(rest)
    if not source or not source[0].strip():
        raise InspectorError(
            "The spec names no tokenizer, or leaves a quote open. Try openai-community/gpt2 or ./tokenizer.json."
        )
    if re.search("[\0\ud800-\udfff]", written):
        raise InspectorError("The spec holds a NUL or a character that isn't valid Unicode. Type it again.")
    bare = source[0].strip() if engine == "command" else _unquoted(source[0].strip())
    return Spec(engine, bare, version, _parse_options(rest, source.end()))


def without_secrets(written: str) -> str:
    """A spec with any password or key blanked, since specs travel in links and reports."""
    for secret in _SECRETS:
        written = secret.sub(r"\1***", written)
    return written


def _split_engine(written: str) -> tuple[str | None, str | None, str]:
    if looks_like_ids(written):
        return "ids", None, written
    if _CODE.match(written):
        return "python", None, written
    prefix = _PREFIX.match(written)
    if not prefix:
        return None, None, written
    engine, version = prefix[1][:40].lower(), prefix[2]
    # The version reaches an installer, so nothing but a release number may pass.
    if version is not None and not _VERSION.fullmatch(version):
        raise InspectorError(f"{version[:40]!r} is not a release number. Write it like {engine}==1.2.3:SOURCE.")
    return engine, version, written[prefix.end() :].lstrip()


def _parse_options(written: str, position: int) -> Options:
    options: list[tuple[str, Value]] = []
    keys: set[str] = set()
    while position < len(written):
        option = _OPTION.match(written, position)
        if not option:
            raise InspectorError(
                f"Can't read {written[position : position + 40]!r} as an option. "
                'Write ,KEY=VALUE and put a value that holds a comma in "double quotes".'
            )
        key, value = option[1], _typed(option[2])
        if key != "special" and key in keys:
            raise InspectorError(f"The option {key} is given twice. Keep one.")
        if key in ("add_special", "parse_special", "add_bos", "add_eos", "trust_remote_code") and value not in (0, 1):
            raise InspectorError(f"{key} is {value!r}. Write {key}=true or {key}=false.")
        options.append((key, value))
        keys.add(key)
        position = option.end()
    return tuple(options)


def _typed(field: str) -> Value:
    word = field.strip().lower()
    if word in ("true", "false"):
        return word == "true"
    return int(word) if re.fullmatch("0|-?[1-9][0-9]{0,17}", word) else _unquoted(field)


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"') if field.startswith('"') else field


def _quoted(text: str, *, always: bool = False) -> str:
    plain = not (always or "," in text or text.startswith('"') or text != text.strip())
    return text if plain else '"' + text.replace('"', '""') + '"'


def _written(value: Value) -> str:
    if isinstance(value, str):
        return _quoted(value, always=_typed(value) != value)
    return str(value).lower()
