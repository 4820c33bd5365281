"""The text that pasted ids stand for, when no text is given."""

from inspector.engines.runners import Runner
from inspector.model.encoding import Encoding
from inspector.model.limits import encode_seconds


def text_of_ids(ids: list[int], runner: Runner) -> str:
    """Decode the ids. Markers at the ends are left out if the tokenizer would not read them back from text."""
    seconds = encode_seconds(len(ids))

    def decode(some: list[int]) -> str:
        encoding: Encoding = runner.call("describe", Encoding(some), seconds=seconds)
        # A character that was cut in half stays out of the text, and its tokens are drawn as bytes.
        return (encoding.decoded or "") if has_replacement else (encoding.decoded or "").replace("\ufffd", "")

    def reads_back(text: str, some: list[int]) -> bool:
        return list(runner.call("encode", text, False, True, seconds=seconds).ids) == some

    entries = runner.call("describe", Encoding(ids), seconds=seconds).entries
    known = [each for each in ids if each in entries]
    has_replacement = "\ufffd".encode() in b"".join(entries[each].data for each in known)
    inner = [index for index, each in enumerate(known) if entries[each].kind != "special"]
    text = decode(known)
    if inner and len(bare := known[inner[0] : inner[-1] + 1]) < len(known) and not reads_back(text, known):
        return bare_text if reads_back(bare_text := decode(bare), bare) else text
    return text
