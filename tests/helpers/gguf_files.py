"""Write small GGUF files with llama.cpp's own writer."""

import os

import gguf
import numpy as np
from sentencepiece.sentencepiece_model_pb2 import ModelProto

WIDTH = 32


def _writer(path, architecture):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(128)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    return writer


def _finish(writer, path):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_model(
    path, saved, pre="gpt-2", shards=1, ballast_gigabytes=0, template=None, eos=None, add_bos=True, says=None
):
    """A llama model with the byte-level vocabulary of a tokenizer.json. Ballast replaces its weights with a hole.

    `says` is the one id that it generates.
    """
    writer = _writer(path, "llama")
    vocab = saved["model"]["vocab"] | {token["content"]: token["id"] for token in saved["added_tokens"]}
    special = {token["content"] for token in saved["added_tokens"]}
    pieces = sorted(vocab, key=vocab.get)
    writer.add_tokenizer_model("gpt2")
    if pre:
        writer.add_tokenizer_pre(pre)
    writer.add_token_list(pieces)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in pieces])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in saved["model"]["merges"]])
    writer.add_bos_token_id(vocab["<|endoftext|>"])
    writer.add_eos_token_id(eos or vocab["<|endoftext|>"])
    writer.add_add_bos_token(add_bos)
    if template:
        writer.add_chat_template(template)
    if shards > 1:
        writer.add_uint16("split.no", 0)
        writer.add_uint16("split.count", shards)
    if ballast_gigabytes:
        writer.add_tensor_info("ballast", (ballast_gigabytes << 8, 1 << 20), np.float32, ballast_gigabytes << 30)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        writer.close()
        os.truncate(path, path.stat().st_size + (ballast_gigabytes << 30) + 64)
        return path
    return _with_weights(writer, path, len(pieces), says)


def write_sentencepiece(path, model_file):
    writer, pieces = _writer(path, "llama"), ModelProto.FromString(model_file.read_bytes()).pieces
    writer.add_tokenizer_model("llama")
    writer.add_token_list([each.piece for each in pieces])
    writer.add_token_scores([each.score for each in pieces])
    writer.add_token_types([each.type for each in pieces])
    return _with_weights(writer, path, len(pieces))


def _with_weights(writer, path, size, says=None):
    shapes = {"token_embd": (size, WIDTH), "output_norm": WIDTH}
    shapes |= {f"blk.0.{name}_norm": WIDTH for name in ("attn", "ffn")}
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes |= {f"blk.0.{name}": (WIDTH, WIDTH) for name in matrices}
    for name, shape in shapes.items():
        weights = np.full(shape, 0.01, np.float32)
        if name == "token_embd" and says is not None:
            weights[says] = 100
        writer.add_tensor(f"{name}.weight", weights)
    return _finish(writer, path)


def write_wordpiece(path, pieces):
    """BERT's vocabulary as llama.cpp's converter writes it."""
    writer = _writer(path, "bert")
    special = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
    writer.add_tokenizer_model("bert")
    writer.add_token_list([each if each[0] == "[" != each else f"▁{each}".replace("▁##", "") for each in pieces])
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in pieces])
    return _finish(writer, path)
