"""A processor's chat_template.json. AutoTokenizer ignores it, and most of what serves the model prefers it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.findings import Facts, Finding, Words
from inspector.model.text import shared_start
from inspector.model.wording import each_of, excerpt, letter
from inspector.workflows.audit.samples import SHAPES

_FILE = "chat_template.json"
Texts = list[str | None]


@dataclass(frozen=True)
class OtherInProcessor(Facts):
    code = "template"
    what: str
    one: str | None
    other: str | None

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.one or "", self.other or "")
        one, other = ("no text" if text is None else excerpt(text, at) for text in (self.one, self.other))
        readers = f"AutoProcessor, vLLM and llama.cpp's converter prefer {_FILE} to the tokenizer's template."
        if len(sides) > 1:
            first, second = map(letter, sides)
            message = f"{readers} With them, {first} gives {one} and {second} gives {other}, for {self.what}."
            return message, f"Give {second} the {_FILE} of {first}, or none if {first} has none."
        return (
            f"{readers} For {self.what}, that of {letter(sides[0]) if sides else 'this model'} gives {other} where the "
            f"tokenizer's gives {one}.",
            f"If the model is meant to get one format, make the two equal, or delete {_FILE}.",
        )


@dataclass(frozen=True)
class Unreadable(Facts):
    code = "template-error"

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} has a {_FILE} that is not a JSON object, so no processor loads.",
            "Mend it or delete it.",
        )


def processor_findings(
    sides: Sequence[Side], pairs: Sequence[tuple[int, int]], rendering: Sequence[int]
) -> Iterator[Finding]:
    sources = {index: sides[index].setup().processor_template for index in rendering}
    for index in (index for index, source in sources.items() if source == ""):
        yield Unreadable().finding([index], kind="processor")
    if not any(sources.values()):
        return
    own = {index: _texts(sides[index], None) for index in rendering}
    served = {index: _texts(sides[index], source) if source else own[index] for index, source in sources.items()}
    blamed = set[int]()
    for first, second in pairs:
        are_folders = all(side in served and sides[side].setup().has_loader for side in (first, second))
        if are_folders and own[first] == own[second] and (facts := _difference(served[first], served[second])):
            blamed |= {first, second}
            yield facts.finding([first, second], kind="processor")
    for index in (index for index in rendering if index not in blamed):
        # Only a processor need take images, so what the tokenizer's template fails on is no difference.
        comparable = [other if one is not None else None for one, other in zip(own[index], served[index], strict=True)]
        if facts := _difference(own[index], comparable):
            yield replace(facts.finding([index], "warning", kind="processor"), check="chats")


def _texts(side: Side, template: str | None) -> Texts:
    return side.call(Engine.texts_of, [replace(shape.chat, template=template) for shape in SHAPES])


def _difference(one: Texts, other: Texts) -> OtherInProcessor | None:
    rows = zip(SHAPES, one, other, strict=True)
    return next((OtherInProcessor(shape.what, mine, theirs) for shape, mine, theirs in rows if mine != theirs), None)
