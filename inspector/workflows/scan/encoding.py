"""Each side's ids for a batch of documents: plain texts, chats, and prompts with their completions."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field, replace

from inspector.datasets.documents import Document
from inspector.diagnose.checks.joins import broken_join
from inspector.model.chat import Chat
from inspector.model.errors import Crashed
from inspector.workflows.chat.rendering import own_ids, text_for
from inspector.workflows.scan.workers import Ids, WorkerPool


@dataclass(slots=True)
class Encoded:
    document: Document
    ids: dict[int, Ids] = field(default_factory=dict)  # empty for a chat that no side can render
    texts: dict[int, str] | None = None  # for a chat, what each side rendered
    broken_joins: dict[int, int] = field(default_factory=dict)  # for each such side, the first token that differs
    traits: tuple[object, ...] = ()  # for a chat, those that each side's tokens show


def encode_all(documents: list[Document], pool: WorkerPool) -> list[Encoded]:
    """With the check that prompts and completions join up."""
    results = encode_whole(documents, pool)
    _check_joins([each for each in results if not each.document.chat and each.document.split_at is not None], pool)
    _check_prompts([(each, each.document.prompt) for each in results if each.document.prompt], pool)
    add_traits(results, pool)
    return results


def add_traits(results: list[Encoded], pool: WorkerPool) -> None:
    for side in pool.runners:
        chats = [
            (each, each.texts[side], ids)
            for each in results
            if each.texts and isinstance(ids := each.ids.get(side), bytes)
        ]
        for (result, *_), traits in zip(chats, pool.traits_of(side, [each[1:] for each in chats]), strict=True):
            result.traits += (None if isinstance(traits, Crashed) else traits,)


def encode_whole(documents: list[Document], pool: WorkerPool) -> list[Encoded]:
    results = [Encoded(document) for document in documents]
    _run_chats([(each, each.document.chat) for each in results if each.document.chat], pool)
    for result in (each for each in results if each.document.chat and each.document.text and not each.ids):
        result.document.chat, result.texts = None, None  # no side renders it, and it has a plain text too
        result.document.size = len(result.document.text.encode())
    plain = [each for each in results if not each.document.chat]
    texts = [each.document.text for each in plain]
    for side in pool.runners:
        for result, ids in zip(plain, pool.encode(side, texts, pool.sides.add_special), strict=True):
            result.ids[side] = ids
    return results


def _check_joins(results: list[Encoded], pool: WorkerPool) -> None:
    """Markers go around the whole, so they are left out here."""
    for side in pool.runners:
        encoded = [each for each in results if isinstance(each.ids[side], bytes)]
        documents = [each.document for each in encoded]
        prompts = pool.encode(side, [each.text[: each.split_at] for each in documents], add_special=False)
        completions = pool.encode(side, [each.text[each.split_at :] for each in documents], add_special=False)
        wholes = [each.ids[side] for each in encoded]
        if pool.sides.switches[side][pool.sides.add_special] != pool.sides.switches[side][False]:
            wholes = pool.encode(side, [each.text for each in documents], add_special=False)
        for result, whole, prompt, completion in zip(encoded, wholes, prompts, completions, strict=True):
            _check_join(result, side, whole, prompt, completion)


def _check_join(result: Encoded, side: int, whole: Ids, prompt: Ids, completion: Ids | None) -> None:
    if isinstance(whole, Crashed) or isinstance(prompt, Crashed) or isinstance(completion, Crashed):
        result.ids[side] = next(part for part in (whole, prompt, completion) if isinstance(part, Crashed))
        return
    rest = None if completion is None else array("q", completion)
    if (at := broken_join(array("q", whole), array("q", prompt), rest)) is not None:
        result.broken_joins[side] = at


def _run_chats(chats: list[tuple[Encoded, Chat]], pool: WorkerPool) -> None:
    """Each side gets the text and the ids that `chat` gives it."""
    rendered = {side: pool.render(side, [chat for _, chat in chats]) for side in pool.runners}
    to_encode: dict[tuple[int, bool], list[tuple[Encoded, str]]] = defaultdict(list)
    for number, (result, _) in enumerate(chats):
        all_sides = [renderings[number] for renderings in rendered.values()]
        result.texts = {}
        for side, own in zip(rendered, all_sides, strict=True):
            if isinstance(own, Crashed):
                result.ids[side] = own
            elif rendering := text_for(own, all_sides):
                result.texts[side] = rendering.text
                if encoding := own_ids(rendering, pool.sides.switches[side][False]):
                    result.ids[side] = array("q", encoding.ids).tobytes()
                else:
                    to_encode[side, rendering.adds_markers].append((result, rendering.text))
        if (first := next(iter(result.texts.values()), None)) is not None:
            result.document.text, result.document.size = first, len(first.encode())
    for (side, adds_markers), rows in to_encode.items():
        for (result, _), ids in zip(rows, pool.encode(side, [text for _, text in rows], adds_markers), strict=True):
            result.ids[side] = ids
    for result, _ in chats:
        result.ids = dict(sorted(result.ids.items()))


def _check_prompts(prompts: list[tuple[Encoded, Chat]], pool: WorkerPool) -> None:
    """A prompt's ids, with the generation prompt, must begin those of the whole chat."""
    alone = [(Encoded(replace(result.document)), prompt) for result, prompt in prompts]
    _run_chats(alone, pool)
    for (result, _), (start, _) in zip(prompts, alone, strict=True):
        if result.document.text.startswith(start.document.text):
            result.document.split_at = len(start.document.text)
        for side, ids in start.ids.items():
            if side in result.ids:
                _check_join(result, side, result.ids[side], ids, None)
