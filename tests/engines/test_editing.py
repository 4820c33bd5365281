"""A copy that is edited in memory acts as the edited file does."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from inspector.engines.hf_pipeline import without_vocabulary
from inspector.engines.hf_tokenizers import TokenizersEngine
from inspector.model.edits import Edit, pointer
from tests.helpers.changes import CHANGES, build, canonical, changed
from tests.helpers.families import FAMILIES, family
from tests.helpers.support import texts


@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=40)
@given(change=st.sampled_from(sorted(CHANGES)), some=st.lists(texts, min_size=3, max_size=6), is_on=st.booleans())
def test_an_edited_copy_gives_the_ids_of_the_edited_file(name, change, some, is_on):
    original = build(family(name))
    edited = build((changed(family(name), change, random.Random(0)) or [family(name)])[0])
    before, after = canonical(original), canonical(edited)
    edits = [Edit("", pointer(key), before[key], after[key], "") for key in after if before[key] != after[key]]
    outcomes = TokenizersEngine(original).run_edited(edits, some, is_on, True)
    wanted = [edited.encode(text, add_special_tokens=is_on).ids for text in some]
    assert outcomes == [(ids, edited.decode(ids, skip_special_tokens=False)) for ids in wanted]
    assert canonical(original) == before


@given(texts)
@settings(max_examples=20)
def test_the_pipeline_is_read_whatever_its_tokens_spell(text):
    tricky = '"model":{"type":"BPE",' + text + ',"vocab":{'
    tokenizer = Tokenizer(models.BPE({"a": 0, tricky: 1}, [], unk_token=tricky))
    tokenizer.add_tokens([tricky])
    whole = json.loads(tokenizer.to_str())
    del whole["version"], whole["model"]["vocab"], whole["model"]["merges"]
    assert without_vocabulary(tokenizer.to_str()) == whole
