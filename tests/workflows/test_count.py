"""Counts of real tokenizers, held against the libraries' own calls."""

import json
import signal
import subprocess
from datetime import date
from importlib.resources import files as package_files

import pandas as pd
import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

import inspector
from inspector.model.notation import from_byte_level
from inspector.workflows import count as counting
from inspector.workflows.scan import batches, tally
from tests.helpers.changes import build
from tests.helpers.chats import PLAIN, chat_model
from tests.helpers.families import family
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import PAIR, SMOL, flags, run, texts
from tests.workflows.test_scan import ORIGINAL, PORT, WRAPPED, exported, recipes, write

SAMPLE = package_files("inspector.ui") / "model-written-sample.jsonl"
ROWS = [{"language": "en", "text": "Mix the flour"}, {"language": "th", "text": "ผสม แป้ง"}]


def trained(name):
    return Tokenizer.from_str(json.dumps(family(name)))


def each_text(side, some, **options):
    rows = [{"text": text, "number": number} for number, text in enumerate(some)]
    return inspector.count([side], rows, by="number", **options).counts


def unknown_bytes(tokenizer, text, unknown):
    found = tokenizer.encode(text, add_special_tokens=False)
    places = {at for each, span in zip(found.ids, found.offsets, strict=True) if each == unknown for at in range(*span)}
    return sum(len(text[at].encode()) for at in places)


@given(rows=st.lists(st.tuples(st.sampled_from("xyz"), texts), max_size=8), size=st.integers(1, 4))
@settings(max_examples=40)
def test_counts_are_those_of_a_plain_loop_however_the_rows_are_batched(rows, size):
    rows = [("x", "flour"), *rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_DOCUMENTS", size)
        report = inspector.count(PAIR, [{"by": group, "text": text} for group, text in rows], by="by", jobs=1)
    expected = []
    for group in dict(rows):
        some = [text for name, text in rows if name == group]
        sizes = len(some), len("".join(some).encode()), sum(len(text.split()) for text in some)
        for side, library in enumerate((ORIGINAL, PORT)):
            expected.append((group, side, *sizes, sum(len(library.encode(text).ids) for text in some), 0))
    assert [tuple(vars(each).values())[:7] for each in report.counts] == expected
    assert report.totals[1].tokens == sum(each[5] for each in expected[1::2])
    assert (report.passed, report.findings) == (True, [])


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    """By name, a spec and its library. The last has no token for some bytes, and no unknown token either."""
    folder, pieces = tmp_path_factory.mktemp("lossy"), ["a", "b", "!", "Ġ", "Ã", "ab", "!!", "Ġa"]
    dropping = Tokenizer(models.BPE({each: at for at, each in enumerate(pieces)}, [("a", "b"), ("!", "!"), ("Ġ", "a")]))
    dropping.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made = {"wordpiece": trained("wordpiece"), "unigram": trained("unigram"), "dropping": dropping}
    for name, tokenizer in made.items():
        tokenizer.save(str(folder / f"{name}.json"))
    return {name: (folder / f"{name}.json", tokenizer) for name, tokenizer in made.items()}


@pytest.mark.parametrize("name", ["wordpiece", "unigram"])
@given(some=st.lists(st.text("Mix the,ผแ🦊ж", min_size=1, max_size=12), min_size=1, max_size=4), add=st.booleans())
@settings(max_examples=30)
def test_lost_bytes_are_those_under_unknown_tokens(lossy, name, some, add):
    spec, library = lossy[name]
    assert [(each.tokens, each.lost_bytes) for each in each_text(spec, some, add_special=add)] == [
        (len(library.encode(text, add_special_tokens=add).ids), unknown_bytes(library, text, 0)) for text in some
    ]


@given(some=st.lists(st.text("ab! c?\x04\né🦊", min_size=1, max_size=10), min_size=1, max_size=4))
@settings(max_examples=60)
def test_lost_bytes_are_those_that_no_token_spells(lossy, some):
    spec, library = lossy["dropping"]
    kept = [from_byte_level("".join(library.encode(text).tokens)) for text in some]
    lost = [len(text.encode()) - len(data) for text, data in zip(some, kept, strict=True)]
    assert [each.lost_bytes for each in each_text(spec, some)] == lost


def test_what_a_normaliser_changes_is_no_loss_and_what_is_cut_off_is():
    tokenizer = Tokenizer.from_str(ORIGINAL.to_str())
    steps = normalizers.NFKD(), normalizers.Lowercase(), normalizers.StripAccents(), normalizers.Replace("\x01", "")
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Strip()])
    assert [each.lost_bytes for each in each_text(tokenizer, [" ＭIX\x01 the ﬂoür ", "\x01"])] == [0, 0]
    tokenizer = Tokenizer.from_str(PORT.to_str())
    tokenizer.enable_truncation(2)
    assert [each.lost_bytes for each in each_text(tokenizer, [" the flour and the text", " the"])] == [13, 0]


def test_sentencepiece_and_tiktoken_give_their_own_counts(files):
    some = [json.loads(line)["text"] for line in SAMPLE.read_text("utf-8").splitlines()]
    library = sentencepiece.SentencePieceProcessor(model_file=f"{files}/spm/tokenizer.model")
    for spec, encode in ((f"sentencepiece:{files}/spm", library.encode), (f"tiktoken:{files}/vocab.json", PORT.encode)):
        assert [(each.tokens, each.lost_bytes) for each in each_text(spec, some)] == [(len(encode(t)), 0) for t in some]


def test_what_a_split_pattern_skips_is_lost(files):
    counts = each_text(f'tiktoken:{files}/vocab.json,pattern="[a-z ]+"', ["mix 250 g", "mix"])
    assert [each.lost_bytes for each in counts] == [3, 0]


@pytest.mark.usefixtures("llama_cpp")
def test_a_gguf_gives_the_count_of_its_source(gguf_model):
    report = inspector.count([PAIR[1], gguf_model], ROWS)
    assert [(each.ratio, each.lost_bytes, each.is_cheapest) for each in report.totals] == [(1, 0, True)] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("gpt2")
@pytest.mark.parametrize("model", ["google-t5/t5-small", "google-bert/bert-base-cased"])
def test_published_models_on_the_sample(model):
    from transformers import AutoTokenizer

    library, rows = AutoTokenizer.from_pretrained(model), map(json.loads, SAMPLE.read_text("utf-8").splitlines())
    report = inspector.count([SMOL, model], str(SAMPLE), by="language")
    for row, smol, other in zip(rows, report.counts[::2], report.counts[1::2], strict=True):
        assert (other.group, other.tokens) == (row["language"], len(library.tokenize(row["text"])))
        assert other.lost_bytes == unknown_bytes(library.backend_tokenizer, row["text"], library.unk_token_id)
        assert smol.lost_bytes == 0
    assert [each.lost_bytes for each in each_text(SMOL, ["stop\x04here", "a>\x04\x1d<b"])] == [1, 2]


def test_a_side_that_loses_text_is_never_the_cheapest(lossy):
    report = inspector.count([PAIR[0], lossy["wordpiece"][0]], ROWS, by="language", prices={"A": 2, "b": 0.5})
    english, thai = report.counts[:2], report.counts[2:]
    assert [each.is_cheapest for each in english] == [False, True]
    assert (thai[1].tokens, thai[1].lost_bytes, thai[1].bytes, thai[1].cost) == (2, 21, 22, 1e-6)
    assert thai[1].ratio < 1 and [each.is_cheapest for each in (*thai, *report.totals)] == [True, False] * 2
    assert "wordpiece.json (B) loses 60% of the text, so it is not ranked" in report.verdict
    assert [(each.code, each.severity, each.sides, each.count) for each in report.findings] == [
        ("text-lost", "warning", [1], 1)
    ]
    assert report.passed and "rows:2" in report.findings[0].message
    assert [(row["row"], row["group"], row["lost bytes"], row["note"]) for row in exported(report)[1::2]] == [
        ("total", "", "21", "not ranked"),
        ("group", "en", "0", "cheapest"),
        ("group", "th", "21", "not ranked"),
    ]
    for form in ("html", "markdown"):
        assert all(part in report.export(form) for part in ("wordpiece.json (B)", "loses 95.5%", "$0.500 on B"))


def test_compare_and_scan_say_so_too(lossy):
    sides, warning = [PAIR[0], lossy["wordpiece"][0]], "B loses text, so fewer tokens are no saving"
    assert warning in inspector.compare(sides, "ผสม").verdict
    assert warning in inspector.scan(sides, ROWS, column="text").verdict
    assert "loses text" not in inspector.compare(sides, "MIX\x01").export("text")


def test_the_rank_goes_by_cost_only_if_every_side_has_a_price():
    def ranks(prices):
        report = inspector.count([PAIR[0], trained("byte-level")], [{"text": "In 1932, it's 2048"}], prices=prices)
        return [each.is_cheapest for each in report.totals]

    assert ranks({}) == ranks({"A": 0}) == [False, True]
    assert ranks({"A": 1, "B": 50}) == [True, False]


def test_a_side_with_only_ids_is_counted_but_not_ranked_and_a_crash_counts_on_no_side(code):
    side = code(WRAPPED.format("if text == 'boom': os._exit(1)"))
    rows = [{"text": text} for text in ("flour", "boom", "water")]
    report = inspector.count([side, PAIR[0]], rows)
    tokens = len(ORIGINAL.encode("flour")) + len(ORIGINAL.encode("water"))
    assert [(each.documents, each.tokens, each.lost_bytes, each.is_cheapest) for each in report.totals] == [
        (2, tokens, None, False),
        (2, tokens, 0, True),
    ]
    assert (report.exit_status, report.first_rows[0].place.line, exported(report)[-1]["row"]) == (2, 2, "unchecked")
    assert "rows:2: A failed on it" in exported(report)[-2]["note"]
    assert inspector.count([side], rows, strict=False).passed


def test_a_side_that_does_not_load_leaves_the_others_their_counts():
    report = inspector.count(["./absent", PAIR[0]], ROWS, column="text", strict=False)
    assert ([(each.side, each.ratio) for each in report.totals], report.exit_status) == ([(1, None)], 2)
    assert inspector.count(["./absent"], ROWS, column="text").export("html")


def test_a_chat_counts_as_each_side_renders_it(tmp_path):
    from transformers import AutoTokenizer

    folders = chat_model(tmp_path / "a", PLAIN), chat_model(tmp_path / "b", f"Be brief. {PLAIN}")
    messages = [{"role": "user", "content": "Mix?"}, {"role": "assistant", "content": "Yes."}]
    for total, name in zip(inspector.count(folders, [{"messages": messages}]).totals, "ab", strict=True):
        library = AutoTokenizer.from_pretrained(tmp_path / name)
        text = library.apply_chat_template(messages, tokenize=False)
        assert (total.bytes, total.tokens, total.lost_bytes) == (len(text), len(library.tokenize(text)), 0)


def test_groups_are_the_same_in_every_kind_of_table(tmp_path):
    table = pd.DataFrame({"kind": ["NA", "007", None, "NA"], "sentence": ["a b", "c", "d", "e"]})
    table.to_csv(tmp_path / "a.csv", index=False, sep=";")
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    in_batches = [table[:3].to_dict("list"), table[3:].to_dict("list")]
    for data in (*tmp_path.iterdir(), table, in_batches, iter(table.to_dict("records"))):
        counts = inspector.count(PAIR[:1], data, by="Kind").counts
        assert [(each.group, each.documents, each.words) for each in counts] == [
            ("NA", 2, 3),
            ("007", 1, 1),
            ("", 1, 1),
        ]


def test_any_single_value_names_a_group(tmp_path):
    rows = [{"text": "a", "meta": {"of": value}} for value in (1, "1", True, "\ud800", ["x"], "x" * 1001)]
    report = inspector.count(PAIR[:1], write(tmp_path / "a.jsonl", [*rows, {"text": "b"}]), by="meta.of")
    assert [(each.group, each.documents) for each in report.counts] == [("1", 2), ("true", 1), ("\\ud800", 1), ("", 1)]
    assert [row.place.line for row in report.first_rows] == [5, 6]
    pd.DataFrame({"text": ["a"], "day": [date(2024, 5, 1)]}).to_parquet(tmp_path / "a.parquet")
    assert inspector.count(PAIR[:1], tmp_path / "a.parquet", by="day").counts[0].group == "2024-05-01"


def test_the_text_may_also_be_the_column_to_group_by():
    assert [each.words for each in inspector.count(PAIR[:1], ROWS, by="text").counts] == [3, 2]


def test_the_number_of_groups_has_a_limit(tmp_path, monkeypatch):
    with pytest.raises(inspector.InspectorError, match="over 10,000 values"):
        each_text(ORIGINAL, ["a"] * 10_001)
    paths = [write(tmp_path / f"{name}.jsonl", ["a"]) for name in "abc"]
    assert [each.group for each in inspector.count([ORIGINAL], paths).counts] == list(map(str, paths))
    for module in (counting, tally):
        monkeypatch.setattr(module, "MAX_GROUPS", 2)
    assert [(each.group, each.documents) for each in inspector.count([ORIGINAL], paths).counts] == [("3 files", 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prices": {"C": 1}}, "Give A or B"),
        ({"prices": {"A": 1, "a": 2}}, "two prices"),
        *(({"prices": {"A": price}}, "such as A=2.50") for price in ("2,5", "", -1, "nan", "inf", None)),
        ({"prices": [1, 2]}, "by the letters"),
        ({"by": "langauge"}, "Did you mean"),
        ({"by": "source"}, 'Give --by one of "language", "text"'),
    ],
)
def test_a_bad_call_names_its_remedy(options, message):
    with pytest.raises(inspector.InspectorError, match=message):
        inspector.count(PAIR, ROWS, **options)


def test_the_command(tmp_path):
    path = write(tmp_path / "a.jsonl", ROWS)
    status, output, _ = run("count", *flags(*PAIR), path, "--by", "language", "--price", "B=$3", "--format", "json")
    english = json.loads(output)["counts"][1]
    assert (status, english["group"], english["cost"]) == (0, "en", len(PORT.encode(ROWS[0]["text"])) * 3 / 1e6)
    status, output, errors = run("count", *flags(*PAIR), path, "--price", "3")
    assert (status, output) == (2, "") and "such as A=2.50" in errors


@pytest.mark.slow
def test_ctrl_c_keeps_the_counts_so_far(tmp_path, code):
    side = code(WRAPPED.format("if text == 'stall': os.kill(os.getppid(), 2); time.sleep(600)"))
    path = write(tmp_path / "a.jsonl", [*recipes(2_000), "stall"])
    command = [TOKINSPECT, "count", "-t", side, path, "--jobs", "1", "--format", "json"]
    done = subprocess.run(command, capture_output=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    report = json.loads(done.stdout)
    assert (done.returncode, report["partial"], report["totals"][0]["documents"]) == (2, True, 2_000)
    assert report["verdict"].startswith("Unfinished.")


@pytest.mark.parametrize("most_tokens", [None, 40_000])
def test_a_long_document_loses_what_the_librarys_offsets_leave_out(most_tokens):
    tokenizer, text = build(family("wordpiece")), "mix ☃ flour " * 15_000 + "mix"
    if most_tokens:
        tokenizer.enable_truncation(most_tokens)
    encoded = tokenizer.encode(text, add_special_tokens=False)
    lost = 3 * encoded.tokens.count("<unk>") + len(text[encoded.offsets[-1][1] :].encode())
    assert inspector.count([tokenizer], [{"text": text}]).totals[0].lost_bytes == pytest.approx(lost, abs=1)


def test_letters_that_a_normaliser_deletes_are_lost_and_padding_is_named():
    whole, deleting, padding = (build(family("byte-level")) for _ in range(3))
    deleting.normalizer = normalizers.Replace(Regex("[^\\x00-\\x7f]"), "")
    padding.enable_padding(length=64)
    report = inspector.count([whole, deleting, padding], [{"text": (text := "mix 日本語 caféx")}])
    lost = len(text.encode()) - len(deleting.decode(deleting.encode(text).ids).encode())
    assert [(each.lost_bytes, each.is_cheapest) for each in report.totals] == [(0, True), (lost, False), (0, False)]
    assert report.verdict.count("has padding") == 1 and "(C) has padding" in report.verdict
    assert not inspector.compare([deleting], text).passed
