"""Faults that real tokenizers have had, each ready to open in Compare. A test holds each to the code that it claims."""

from dataclasses import dataclass

import streamlit as st

from inspector.model.chat import Chat
from inspector.model.report import Case
from inspector.model.settings import Settings
from inspector.model.text import literal
from inspector.ui.shell import open_in_compare

_SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_XLM = "FacebookAI/xlm-roberta-base"
_ORIGINAL = "tokenizers:sample:original"
_BERT = "google-bert/bert-base-uncased"
_COLUMNS = 3
_TURNS = [{"role": "user", "content": "How long do I bake it?"}, {"role": "assistant", "content": "Forty minutes."}]
_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ CONTENT }}END\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass(frozen=True)
class Example:
    title: str
    story: str  # two sentences of Markdown
    code: str
    case: Case

    @property
    def needs_hub(self) -> bool:
        return not all(spec.startswith(("tokenizers:sample:", "ids:")) for spec in self.case.specs)


def _chat(spec: str, messages: list[dict[str, str]], *, content: str, end: str) -> Case:
    return Case("", [spec], chat=Chat(messages, template=_TEMPLATE.replace("CONTENT", content).replace("END", end)))


EXAMPLES = [
    Example(
        "A port keeps GPT-2's split pattern",
        "The port has the right vocabulary and merges, but still cuts text into chunks with GPT-2's pattern. "
        "Plain words agree, so it passes a quick test, while punctuation at the end of a line gets other ids.",
        "pre-tokenization",
        Case(
            "Notes:\n\nBake the bread for 40 minutes.\n",
            ["tokenizers:sample:newer-split", "tokenizers:sample:newer-split-port"],
        ),
    ),
    Example(
        "An end marker is spelled out as text",
        "One side reads `<|endoftext|>` as the end marker, and the other as ordinary characters. "
        "A model trained on the second learns to type the marker, and no stop list of ids catches it.",
        "special-parsing",
        Case("Let the dough rest.<|endoftext|>", [_ORIGINAL, f"{_ORIGINAL},parse_special=false"]),
    ),
    Example(
        "Renamed markers land past the vocabulary",
        "The port gives its markers new names in `added_tokens`, but leaves the old ones in the vocabulary. "
        "The library ignores the ids written there and appends both, where the model has no embedding.",
        "id-mismatch",
        Case("<|begin|>Mix the flour<|end|>", ["tokenizers:sample:renamed", "tokenizers:sample:renamed-port"]),
    ),
    Example(
        "Bytes are mapped to id byte+3",
        "These ids stand for the log of a runtime that gives a raw byte the id byte+3, as Llama 2 does. "
        "This vocabulary keeps its bytes elsewhere, so the model reads other characters.",
        "byte-fallback",
        Case(" the flour塩", [_ORIGINAL, "ids:[260, 294, 232, 164, 172]"]),
    ),
    Example(
        "A prompt ends in a space",
        "In the whole text, the space belongs to the next word's token. "
        "Encoded apart, the prompt ends in a lone space, which the model seldom saw before a word.",
        "join-boundary",
        Case("Mix the flour", [_ORIGINAL], Settings(split_at=8)),
    ),
    Example(
        "Offsets miss their tokens",
        "XLM-RoBERTa's normaliser deletes the control characters at the start, and then reports offsets too early. "
        "The ids are right, but a label or a highlight that is placed by offset lands on the wrong letters.",
        "offsets",
        Case("\x02\x02\x02Lisbon in May", [f"tokenizers:{_XLM}"]),
    ),
    Example(
        "The loader drops a step",
        "SmolLM2's `tokenizer.json` splits off digits first, but `AutoTokenizer` builds a pipeline without that step. "
        "The same repository gives other ids wherever several spaces or line breaks come before a number.",
        "loader-override",
        Case("Serves:  4\n\n2 eggs", [f"tokenizers:{_SMOL}", f"transformers:{_SMOL}"]),
    ),
    Example(
        "Every id is off by one",
        "XLM-RoBERTa ships two files that cut text alike, but number the pieces one apart. "
        "Each decodes its own ids perfectly, so only the model notices when they are mixed up.",
        "id-mismatch",
        Case("Bake the bread", [f"tokenizers:{_XLM}", f"sentencepiece:{_XLM}"]),
    ),
    Example(
        "The model never stops",
        "This template closes the user's turn, but writes no end marker after the reply. "
        "A model that is trained on it runs on until it reaches the length limit.",
        "stop-token",
        _chat(_SMOL, _TURNS, content="m.content", end="{{ eos_token if m.role == 'user' }}"),
    ),
    Example(
        "The developer's message is dropped",
        "SmolLM3's template knows the roles `system`, `user`, `assistant` and `tool`, and skips any other. "
        "A client that sends its instructions as `developer` gets no error, and the model never sees them.",
        "content-dropped",
        Case("", ["HuggingFaceTB/SmolLM3-3B"], chat=Chat([{"role": "developer", "content": "Be brief."}, *_TURNS])),
    ),
    Example(
        "Earlier turns change",
        "Like those of many reasoning models, this template deletes a reply's thinking once another message follows. "
        "The ids that a rollout sampled are then no longer the start of the chat.",
        "history-changed",
        _chat(
            _SMOL,
            [_TURNS[0], {"role": "assistant", "content": "<think>A loaf.</think>Forty minutes."}, *_TURNS],
            content="m.content if loop.last else m.content.split('</think>')[-1]",
            end="<|im_end|>",
        ),
    ),
    Example(
        "The end marker is masked as padding",
        "This model pads with its end token, and the collator masks padding by its id. "
        "So the real end of the reply gets no label either, and the model doesn't learn to stop.",
        "loss-mask",
        Case("", [_ORIGINAL, 'ids:{"input_ids": [260, 294, 0, 0], "labels": [260, 294, -100, -100]}']),
    ),
    Example(
        "A pair loses its segment ids",
        "Under the generic class, transformers 5 returns no `token_type_ids` unless the config asks for them. "
        "The ids are right, but BERT takes the question and the passage for one text.",
        "segment-ids",
        Case(
            "How long? An hour.",
            [_BERT, f"{_BERT},class=PreTrainedTokenizerFast"],
            Settings(True, split_at=9, as_pair=True),
        ),
    ),
    Example(
        "A character vanishes",
        "SmolLM2 has no token for some bytes, and no unknown token to put in their place. "
        "The separator between these two fields is dropped without a warning.",
        "text-lost",
        Case("salt\x1dflour", [f"tokenizers:{_SMOL}"]),
    ),
]


def gallery() -> None:
    st.caption("Each of these runs live, so you can change its text and its tokenizers.")
    for start in range(0, len(EXAMPLES), _COLUMNS):
        for column, example in zip(st.columns(_COLUMNS), EXAMPLES[start : start + _COLUMNS], strict=False):
            with column.container(border=True, height="stretch", key=f"example{EXAMPLES.index(example)}"):
                _card(example)


def _card(example: Example) -> None:
    st.markdown(f"**{example.title}**")
    st.markdown(example.story)
    st.space("stretch")
    if example.case.text:
        st.code(literal(example.case.text), language=None, wrap_lines=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Open in Chat" if example.case.chat else "Open in Compare"
        st.button(label, key=example.title, on_click=open_in_compare, args=[example.case])
        st.badge(example.code, color="violet")
        st.badge(
            "needs the Hub" if example.needs_hub else "works offline", color="gray" if example.needs_hub else "green"
        )
