"""The Vocabulary page's work on 250,002 tokens: `python -m benchmarks.vocabulary`."""

import time
from contextlib import suppress

from inspector.comparison.side import new_sides
from inspector.model.errors import InspectorError
from inspector.ui.vocabulary_differences import id_map
from inspector.ui.vocabulary_tables import MOST_ROWS, difference_groups, match_table
from inspector.vocabulary.differences import compare_definitions
from inspector.vocabulary.search import Index, search
from inspector.vocabulary.word_forms import word_forms

SIDES = [f"{engine}:FacebookAI/xlm-roberta-base" for engine in ("tokenizers", "sentencepiece")]
QUERIES = [
    ("text", "e"),
    ("text", "bread"),
    ("id", "1000-200000"),
    ("bytes", "e2 80"),
    ("regex", r"^\p{Han}{3}$"),
    ("regex", "^(.*)*(.*)*x$"),
    ("regex", "(.?[a-m]?[^e]?){999}" * 3 + "x$"),
]


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main():
    sides = new_sides(SIDES)
    _, loading = timed(lambda: [side.load() for side in sides])

    def measure(name, work):
        result, seconds = timed(work)
        print(f"{name}: {seconds * 1000:,.0f} ms, {seconds / loading:.2f} times loading the two tokenizers")
        return result

    def first_table():
        indexes = {index: Index(side.definition()) for index, side in enumerate(sides)}
        table(indexes, "", "text")
        return indexes

    def table(indexes, query, mode):
        with suppress(InspectorError):  # the last pattern may run out of time
            match_table(search(indexes, query, mode, most=MOST_ROWS).best, indexes)

    indexes = measure("The first table", first_table)
    for mode, query in QUERIES:
        measure(f"Search by {mode} for {query[:24]}", lambda query=query, mode=mode: table(indexes, query, mode))
    measure("A word's forms", lambda: [word_forms(side, "bread") for side in sides])
    found = measure("The differences", lambda: compare_definitions(*(side.definition() for side in sides)))
    groups = difference_groups(found, [], "A", "B")
    measure(
        "Their map and tables", lambda: (id_map(groups, 250_002), [group.table(group.rows_from(0)) for group in groups])
    )


if __name__ == "__main__":
    main()
