"""Small chat models, and a quick way to run a chat through them."""

import json
import shutil

from tokenizers import Tokenizer

from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.model.chat import Chat
from inspector.model.settings import Settings
from inspector.runtime.jobs import Progress
from inspector.workflows.chat import ChatRequest, chat
from tests.helpers.repairs import edit_json

END = "<|endoftext|>"
MESSAGES = [{"role": "user", "content": "Mix the flour"}, {"role": "assistant", "content": "Steps: bake it."}]
PLAIN = (
    "{% for message in messages %}[{{ message.role }}]{{ '\\n' + message.content + eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '[assistant]\\n' }}{% endif %}"
)
MASKED = (
    "{% for message in messages %}[{{ message.role }}]{{ '\\n' }}{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content + eos_token }}{% endgeneration %}"
    "{% else %}{{ message.content + eos_token }}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}{{ '[assistant]\\n' }}{% endif %}"
)
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def chat_model(folder, template, sample="port"):
    """The spec of a folder that transformers loads."""
    folder.mkdir()
    shutil.copy(SAMPLES / f"{sample}.json", folder / "tokenizer.json")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": END, "eos_token": END}
    (folder / "tokenizer_config.json").write_text(json.dumps(config | {"chat_template": template}))
    return f"transformers:{folder}"


def inspect(specs, messages=MESSAGES, **options):
    return chat(ChatRequest(new_sides(list(map(str, specs))), Chat(messages, **options), Settings()), Progress())


def faults(report):
    return {(each.code, each.severity, *each.sides) for each in report.findings if each.severity != "info"}


def served_model(folder, template, eos="<|im_end|>", special=(), added=()):
    """A folder with ChatML's markers, and a config that says where it stops."""
    chat_model(folder, template)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", *special])
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))
    edit_json(folder / "tokenizer_config.json", eos_token=eos)
    edit_json(folder / "config.json", model_type="llama", eos_token_id=tokenizer.token_to_id(eos))
    return folder
