"""Check real TRL trainers, each sound and with one mistake. Run with a Python that has TRL; it prints JSON."""

import json
import sys

from datasets import Dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

import inspector

TOKENIZER = AutoTokenizer.from_pretrained(sys.argv[1])
SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
CHATS = [
    [
        {"role": role, "content": f"{text} {'and the flour ' * (number % 5)}".strip()}
        for role, text in zip(["user", "assistant"] * 2, ["Mix what", "The water", "And then", "Bake it"], strict=True)
    ]
    for number in range(24)
]
WHOLE = [{"messages": chat} for chat in CHATS]
SPLIT = [{"prompt": chat[:3], "completion": chat[3:]} for chat in CHATS]


def masking_every_end(batch):
    batch["labels"][batch["input_ids"] == TOKENIZER.eos_token_id] = -100


def shifting(batch):
    batch["labels"] = batch["labels"].roll(-1, 1)


def inverting(batch):
    is_text = batch["attention_mask"] == 1
    batch["labels"] = batch["input_ids"].masked_fill((batch["labels"] != -100) | ~is_text, -100)


def training_on_padding(batch):
    batch["labels"] = batch["input_ids"].clone()


def starting_late(batch):
    is_trained = batch["labels"] != -100
    batch["labels"][is_trained & ~is_trained.roll(1, 1)] = -100


SETUPS = {
    "padded": (WHOLE, {}, training_on_padding),
    "packed": (WHOLE, {"packing": True, "max_length": 256}, masking_every_end),
    "wrapped": (WHOLE, {"packing": True, "packing_strategy": "wrapped", "max_length": 50}, masking_every_end),
    "padding-free": (WHOLE, {"padding_free": True, "max_length": None}, shifting),
    "completion-only": (SPLIT, {}, inverting),
    "assistant-only": (WHOLE, {"assistant_only_loss": True}, starting_late),
}


def trainer_for(data, options):
    settings = SFTConfig(sys.argv[2], use_cpu=True, bf16=False, report_to=[], per_device_train_batch_size=4, **options)
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(TOKENIZER), **SIZES))
    return SFTTrainer(model, settings, train_dataset=data, processing_class=TOKENIZER)


def checked(rows, options, mistake):
    trainer = trainer_for(Dataset.from_list(rows), options)
    sound, collate = inspector.check_trainer(trainer), trainer.data_collator

    def mistaken(features):
        mistake(batch := collate(features))
        return batch

    trainer.data_collator = mistaken
    return [
        {"verdict": report.verdict, "passed": report.passed, "kinds": [found.kind for found in report.findings]}
        for report in (sound, inspector.check_trainer(trainer))
    ]


def kinds(rows, **options):
    return [found.kind for found in inspector.check_trainer(trainer_for(rows, options)).findings]


CALLED = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "mix", "arguments": {"a": 1}}}]}
others = {
    "cut texts": kinds(
        Dataset.from_list([{"text": f"{number} and the flour " * 20} for number in range(8)]), max_length=32
    ),
    "a stream of calls": kinds(
        Dataset.from_list([{"messages": [CHATS[0][0], CALLED, *CHATS[0][2:]]}] * 8).to_iterable_dataset(), max_steps=2
    ),
}
print(json.dumps([{name: checked(*setup) for name, setup in SETUPS.items()}, others]))
