"""Shrink a GGUF's vocabulary, so that trying all of llama.cpp's pre-tokenizers takes less time than one full load."""

from inspector.model.notation import from_byte_level
from inspector.sources.gguf_metadata import Metadata, string_array, strings_of, subset_of_numbers, without_tensors

# One name for each behaviour, the commonest first. The library can't list them; unknown names are skipped.
PRE_TOKENIZERS = """
    llama-bpe qwen2 gpt-2 gpt-4o tekken deepseek-v3 deepseek-llm deepseek-coder smollm starcoder falcon command-r qwen35
    glm4 chatglm-bpe dbrx smaug-bpe olmo mpt stablelm2 refact codeshell bloom poro-chat viking jais jais-2 exaone
    exaone-moe gpt3-finnish chameleon minerva-7b superbpe trillion granite-docling bailingmoe seed-coder hunyuan
    hunyuan-dense kimi-k2 grok-2 afmoe minimax-m2 solar-open youtu tiny_aya joyai-llm minicpm5 laguna tekken-num3
    default
""".split()  # noqa: SIM905 (a list would fill the page)


def vocabulary_for(metadata: Metadata, text: bytes) -> tuple[bytes, list[int]]:
    """A GGUF of just the tokens and merges that the text can reach, and each token's id in the whole vocabulary."""
    tokens, types = strings_of(metadata[b"tokenizer.ggml.tokens"]), metadata.get(b"tokenizer.ggml.token_type")
    spelled = (from_byte_level(token.decode(errors="replace")) for token in tokens)
    ids = [each for each, data in enumerate(spelled) if len(data) == 1 or data in text]
    kept = {tokens[each] for each in ids}
    merges = strings_of(metadata[b"tokenizer.ggml.merges"])
    small = {key: value for key, value in metadata.items() if not key.endswith((b"_token_id", b".scores"))}
    small[b"tokenizer.ggml.tokens"] = string_array([tokens[each] for each in ids])
    small[b"tokenizer.ggml.merges"] = string_array([each for each in merges if each.replace(b" ", b"") in kept])
    if types:
        small[b"tokenizer.ggml.token_type"] = subset_of_numbers(types, ids)
    return without_tensors(small), ids
