"""One record for each finding code. Other modules ask the record, and docs/findings.md explains each to users."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Code:
    name: str
    title: str
    check: str  # the question that it answers, from model/checks.py
    kinds: tuple[str, ...] = ()  # those that --ignore takes after the code; they don't change, and other kinds may
    severity: Severity = "error"  # unless its finder knows better
    is_cause: bool = False  # whether it says why two sides differ, and is not a fault of one alone
    # What it takes to show it. Only a text can be shrunk.
    needs: Literal["text", "chat", "files"] = "text"
    is_limit: bool = False  # whether a published model may simply have it, on an audit's own odd texts and chats
    followers: tuple[str, ...] = ()  # the codes that it gives one side at the same place
    # The faults that a side would catch if it copied this from the other, by kind, or by "" for all.
    spreads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    beyond_repair: Mapping[str, str] = field(default_factory=dict)  # why no edit mends it, by kind, or by "" for all


def _cause(name: str, title: str, check: str = "same-ids", **facts: object) -> Code:
    return Code(name, title, check, is_cause=True, **facts)  # type: ignore[arg-type]


IN_THE_LIBRARY = "It comes from the library's own code, which no file changes."
_NO_TOKEN = "The vocabulary has no token for that text, and a new one would have no trained embedding."
_REWRITE = {"": "The template would have to be rewritten, and only its author knows the format that the model knows."}

# Findings of equal severity come in this order. The causes follow the pipeline.
_CODES = [
    Code("crash", "The tokenizer crashed", "runs", beyond_repair={"": IN_THE_LIBRARY}),
    Code("template-error", "The template has an error", "chats", needs="chat", is_limit=True, beyond_repair=_REWRITE),
    Code(
        "template-refused",
        "The template refuses this chat",
        "chats",
        needs="chat",
        is_limit=True,
        beyond_repair=_REWRITE,
    ),
    _cause(
        "different-vocabulary",
        "Unrelated tokenizers",
        "same-vocabulary",
        severity="info",
        needs="files",
        beyond_repair={"": "They have different vocabularies. To copy one over the other would be no repair."},
    ),
    _cause(
        "template",
        "The chat templates differ",
        "same-chats",
        needs="chat",
        spreads={"": ("template-error", "content-dropped", "stop-token", "missing-marker", "duplicate-marker")},
        beyond_repair={
            "renderer": "Both hold the same template, and their libraries render it differently.",
            "processor": "It is in the processor's file, which you can copy or delete as a whole.",
        },
    ),
    _cause(
        "rewritten-request",
        "The server rewrites the request",
        "same-chats",
        needs="chat",
        beyond_repair={"": "It is the server that does so, and not the model's files."},
    ),
    _cause("different-text", "The ids spell another text"),
    _cause("added-tokens", "Words were added to the vocabulary", kinds=("extra", "missing"), followers=("round-trip",)),
    _cause("special-parsing", "A special token is read as text"),
    _cause("special-whitespace", "A special token swallows whitespace"),
    _cause(
        "normalization",
        "The text is normalised differently",
        kinds=("case", "form", "whitespace", "characters"),
        followers=("text-lost", "offsets"),
    ),
    _cause("prefix-space", "One side inserts a space"),
    _cause(
        "pre-tokenization",
        "The text is split into other chunks",
        kinds=("unicode-version", "whitespace-class", "lost"),
        followers=("text-lost", "offsets"),
        beyond_repair={"unicode-version": "The two libraries have different Unicode tables, which no file changes."},
    ),
    _cause("segmentation", "The same chunk is cut differently", kinds=("piece", "merge", "order", "score", "lookup")),
    _cause(
        "tie",
        "Two cuts score the same",
        beyond_repair={"": "Two cuts score the same, and each library's rounding decides."},
    ),
    _cause("non-canonical", "The ids spell the text, but are not its encoding"),
    _cause("byte-fallback", "Raw bytes get other ids", followers=("text-lost", "offsets")),
    _cause(
        "id-mismatch", "The same piece has another id", kinds=("piece", "special", "shift"), followers=("declared-id",)
    ),
    _cause("markers", "Other markers are added", followers=("duplicate-marker",), spreads={"": ("duplicate-marker",)}),
    _cause("segment-ids", "A pair gets other token_type_ids", "same-pairs"),
    _cause(
        "special-role",
        "Another token starts, ends, pads or stops",
        "same-roles",
        kinds=("bos", "eos", "pad", "unk", "stop"),
        needs="files",
        spreads={"eos": ("stop-token",), "stop": ("stop-token",), "pad": ("pad-token",)},
    ),
    _cause(
        "truncation",
        "The tokens are cut off or padded",
        kinds=("cut-off", "padding"),
        followers=("text-lost",),
        spreads={"cut-off": ("text-lost",)},
    ),
    _cause(
        "decoding",
        "The same ids decode differently",
        "same-decoding",
        followers=("round-trip",),
        beyond_repair={"clean-up": IN_THE_LIBRARY},
    ),
    _cause("unexplained", "A difference that we could not place"),
    Code(
        "declared-id",
        "An id departs from the config",
        "as-saved",
        kinds=("moved", "beyond", "shared"),
        beyond_repair={
            "beyond": "The model has no embedding for that id. Resize the embeddings, or remove the token.",
            "shared": "Only the original can say which piece has that id. Give it as the reference.",
        },
    ),
    Code("loader-override", "The loader changed the pipeline", "as-saved"),
    Code("stop-token", "The model will not stop", "stops", needs="chat"),
    Code(
        "missing-marker",
        "The vocabulary lacks the template's markers",
        "chats",
        severity="warning",
        needs="chat",
        beyond_repair={"": "A new marker would have no trained embedding. Give the right model as the reference."},
    ),
    Code(
        "stop-string",
        "A stop string can't match",
        "stops",
        kinds=("special", "changed"),
        needs="chat",
        beyond_repair={"": "It is in the request."},
    ),
    Code(
        "hidden-output",
        "Clients won't see a part of the reply",
        "replies",
        kinds=("word", "tag"),
        severity="warning",
        needs="chat",
        beyond_repair={"": "Only the model's author knows whether a token is meant to be hidden."},
    ),
    Code("pad-token", "The padding token is a poor choice", "pads", needs="files"),
    Code(
        "loss-mask",
        "The labels train on the wrong tokens",
        "labels",
        kinds=(
            *("masked-end", "no-end", "masked-start", "masked-part", "prompt", "only-prompt", "no-reply", "padding"),
            *("nothing", "shifted", "other-ids", "length", "target-padding", "lost-word", "truncated"),
            "no-embedding",
        ),
        beyond_repair={"": "The labels come from your own code, or from the template."},
    ),
    Code(
        "placeholder",
        "An image's placeholders are cut or trained on",
        "labels",
        kinds=("loss", "cut", "would-cut"),
        beyond_repair={"": "The rows come from your own code."},
    ),
    Code(
        "content-dropped",
        "The template leaves something out",
        "chats",
        kinds=("message", "tools", "parameters", "tool-call", "arguments", "reasoning", "media"),
        needs="chat",
        is_limit=True,
        beyond_repair=_REWRITE,
    ),
    Code(
        "content-mangled",
        "Content reaches the prompt in a wrong form",
        "chats",
        kinds=("double-encoded", "python-repr", "null-keys", "rewritten"),
        needs="chat",
        is_limit=True,
        beyond_repair=_REWRITE | {"null-keys": "It is in how the rows are stored."},
    ),
    Code("unclosed-turn", "A turn is never closed", "chats", needs="chat", is_limit=True, beyond_repair=_REWRITE),
    Code(
        "dated-prompt",
        "The prompt changes with the date",
        "chats",
        severity="warning",
        needs="chat",
        is_limit=True,
        beyond_repair=_REWRITE,
    ),
    Code(
        "history-changed",
        "Earlier turns change as the chat grows",
        "chats",
        severity="warning",
        needs="chat",
        is_limit=True,
        beyond_repair=_REWRITE,
    ),
    Code(
        "text-lost",
        "Text is lost",
        "keeps-text",
        kinds=("unknown", "dropped", "cut-off"),
        is_limit=True,
        beyond_repair={"unknown": _NO_TOKEN, "dropped": _NO_TOKEN},
    ),
    Code(
        "too-long",
        "It is longer than the model takes",
        "fits",
        severity="warning",
        needs="files",
        beyond_repair={"": "It is in the text's own length."},
    ),
    Code(
        "offsets",
        "Offsets miss their tokens",
        "offsets",
        kinds=("empty", "shifted"),
        is_limit=True,
        beyond_repair={"": IN_THE_LIBRARY},
    ),
    Code("duplicate-marker", "A marker is doubled", "markers", beyond_repair=_REWRITE),
    Code(
        "special-in-content",
        "A message holds a control token",
        "chats",
        needs="chat",
        beyond_repair={"": "It is in the message's own text."},
    ),
    Code("join-boundary", "Prompt and completion don't join up", "joins", is_limit=True, beyond_repair=_REWRITE),
    Code(
        "round-trip",
        "It decodes to another text",
        "decodes",
        kinds=("spaces", "characters", "added-token", "look-up"),
        is_limit=True,
    ),
]
CODES = {code.name: code for code in _CODES}
CAUSES = {name: code for name, code in CODES.items() if code.is_cause}
CAUSE_BITS = {name: 1 << bit for bit, name in enumerate(CAUSES)}


def codes_in(bits: int) -> list[str]:
    """The causes of a divergence, which has one bit for each."""
    return [code for code, bit in CAUSE_BITS.items() if bits & bit]
