"""Each side's ids for a batch of documents: plain texts, chats, and prompts with their completions."""

from dataclasses import dataclass, field, replace

from inspector.analysis.corpus.crew import Crew, Ids
from inspector.analysis.corpus.documents import Document
from inspector.model.chat import Chat
from inspector.model.errors import Crashed


@dataclass(slots=True)
class Encoded:
    document: Document
    ids: dict[int, Ids] = field(default_factory=dict)  # empty for a chat that no side can render
    texts: dict[int, str] | None = None  # of a chat, what each side rendered
    parts: dict[int, tuple[bytes, bytes]] | None = None  # the ids apart and whole, where they don't join up


def encode_all(documents: list[Document], crew: Crew) -> list[Encoded]:
    results = [Encoded(document) for document in documents]
    plain = [each for each in results if not each.document.chat]
    texts = [each.document.text for each in plain]
    for side in crew.runners:
        for result, ids in zip(plain, crew.encode(side, texts, bare=False), strict=True):
            result.ids[side] = ids
    _check_joins([each for each in plain if each.document.split_at is not None], crew)
    _run_chats([(each, each.document.chat) for each in results if each.document.chat], crew)
    _check_prompts([(each, each.document.prompt) for each in results if each.document.prompt], crew)
    return results


def _check_joins(results: list[Encoded], crew: Crew) -> None:
    """Markers go around the whole, so they are left out here."""
    for side, seat in crew.roster.seats.items():
        sound = [each for each in results if isinstance(each.ids[side], bytes)]
        documents = [each.document for each in sound]
        prompts = crew.encode(side, [each.text[: each.split_at] for each in documents], bare=True)
        completions = crew.encode(side, [each.text[each.split_at :] for each in documents], bare=True)
        wholes = [each.ids[side] for each in sound]
        if seat.switches != seat.bare_switches:
            wholes = crew.encode(side, [each.text for each in documents], bare=True)
        for result, prompt, completion, whole in zip(sound, prompts, completions, wholes, strict=True):
            if not (isinstance(prompt, bytes) and isinstance(completion, bytes) and isinstance(whole, bytes)):
                result.ids[side] = next(each for each in (prompt, completion, whole) if isinstance(each, Crashed))
            elif prompt + completion != whole:
                result.parts = (result.parts or {}) | {side: (prompt + completion, whole)}


def _run_chats(chats: list[tuple[Encoded, Chat]], crew: Crew) -> None:
    """Each side encodes what its own template renders, or else the first text that any side rendered."""
    size = sum(result.document.size for result, _ in chats)
    rendered = {side: crew.render(side, [chat for _, chat in chats], size) for side in crew.runners}
    for number, (result, _) in enumerate(chats):
        own = {side: texts[number] for side, texts in rendered.items()}
        result.ids = {side: text for side, text in own.items() if isinstance(text, Crashed)}
        if (first := next((text for text in own.values() if isinstance(text, str)), None)) is not None:
            result.document.text, result.document.size = first, len(first.encode())
            result.texts = {
                side: text if isinstance(text, str) else first for side, text in own.items() if side not in result.ids
            }
    for side in crew.runners:
        texts = [(each, each.texts[side]) for each, _ in chats if each.texts and side in each.texts]
        for (result, _), ids in zip(texts, crew.encode(side, [text for _, text in texts], bare=True), strict=True):
            result.ids[side] = ids


def _check_prompts(prompts: list[tuple[Encoded, Chat]], crew: Crew) -> None:
    """A prompt's ids, with the generation prompt, must begin those of the whole chat."""
    alone = [(Encoded(replace(result.document)), prompt) for result, prompt in prompts]
    _run_chats(alone, crew)
    for (result, _), (start, _) in zip(prompts, alone, strict=True):
        if result.document.text.startswith(start.document.text):
            result.document.split_at = len(start.document.text)
        for side, ids in start.ids.items():
            whole = result.ids.get(side)
            if isinstance(whole, bytes) and isinstance(ids, Crashed):
                result.ids[side] = ids
            elif isinstance(whole, bytes) and isinstance(ids, bytes) and not whole.startswith(ids):
                result.parts = (result.parts or {}) | {side: (ids, whole)}
