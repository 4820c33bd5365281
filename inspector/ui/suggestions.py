"""What the page offers a newcomer: the opening example, and the picker's list."""

from inspector.model.report import Case

_SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TEXT = "Steps:\n\n1. Mix  250 g of flour with a naïve amount of 塩 🧂"

EXAMPLE = Case(_TEXT, [f"tokenizers:{_SMOL}", f"transformers:{_SMOL}"])
OFFLINE_EXAMPLE = Case(_TEXT, ["tokenizers:sample:original", "tokenizers:sample:port"])
# Unrelated ones, for the sample to count: one made for English, one for many languages, and one that loses text.
COUNTED_SPECS = [f"tokenizers:{name}" for name in (_SMOL, "FacebookAI/xlm-roberta-base", "google-t5/t5-small")]

# A label, a spec, and a few words that help to choose.
SUGGESTIONS = [
    ("GPT-5", "tiktoken:o200k_base,name=GPT-5", "OpenAI"),
    ("GPT-4o", "tiktoken:o200k_base,name=GPT-4o", "OpenAI"),
    ("GPT-4", "tiktoken:cl100k_base,name=GPT-4", "OpenAI"),
    ("GPT-3.5", "tiktoken:cl100k_base,name=GPT-3.5", "OpenAI"),
    ("GPT-2", "transformers:openai-community/gpt2", "byte-level BPE"),
    ("SmolLM2", f"transformers:{_SMOL}", "as AutoTokenizer loads it"),
    ("SmolLM2", f"tokenizers:{_SMOL}", "its tokenizer.json, as saved"),
    ("Qwen3", "transformers:Qwen/Qwen3-0.6B", "byte-level BPE"),
    ("DeepSeek V3", "transformers:deepseek-ai/DeepSeek-V3", "byte-level BPE"),
    ("Llama 3", "transformers:meta-llama/Llama-3.2-1B", "gated: needs a Hub login"),
    ("Gemma 3", "transformers:google/gemma-3-1b-it", "gated: needs a Hub login"),
    ("BERT", "transformers:google-bert/bert-base-uncased", "WordPiece, lower case"),
    ("RoBERTa", "transformers:FacebookAI/roberta-base", "byte-level BPE"),
    ("XLM-RoBERTa", "transformers:FacebookAI/xlm-roberta-base", "Unigram, multilingual"),
    ("T5", "transformers:google-t5/t5-small", "Unigram"),
    ("T5", "sentencepiece:google-t5/t5-small", "its SentencePiece model"),
    ("Whisper", "transformers:openai/whisper-tiny", "byte-level BPE"),
    ("Sample", "tokenizers:sample:original", "tiny, works offline"),
    ("Sample", "tokenizers:sample:port", "a faulty port of it"),
]

# Specs to complete: a label, the start of the spec, a hint, and whether a shared app allows it.
TEMPLATES = [
    ("Ids from a log", "ids:", "a list or tensor, read with A's vocabulary", True),
    ("A file or folder", "./", "such as ./model.gguf", False),
    ("Another release", "transformers==4.57:", "such as transformers==4.57:gpt2", False),
    ("Your own code", "python:", "such as python:port.py:tokenizer", False),
    ("A port in any language", "command:", "such as command:node port.mjs", False),
    ("A running server", "server:http://", "such as server:http://localhost:8080", False),
    ("A model from Ollama", "ollama:", "such as ollama:llama3.2", False),
]
