"""Every size and time that the product refuses to go past. docs/limits.md gives them to users."""

import os

from inspector.model.errors import InspectorError

MAX_SIDES = 12
MAX_SPEC_CHARACTERS = 20_000  # pasted ids may be longer
MAX_TEXT_CHARACTERS = 2_000_000
MAX_PASTED_IDS = MAX_TEXT_CHARACTERS
MAX_DRAWN_TOKENS = 5_000_000  # more would freeze the browser
MAX_MESSAGE_CHARACTERS = 48_000_000  # in one message from the page to the app
MAX_LINK_CHARACTERS = 2_000_000  # Chromium drops longer addresses
MAX_UNPACKED_LINK_BYTES = 64 << 20
MAX_UNPACKED_BASELINE_BYTES = 128 << 20
MAX_REPORT_BYTES = 1 << 30
MAX_SAVED_FINDINGS = 2_000  # in a link or a report; each costs a pass over the text
MAX_TOKENIZER_BYTES = 200 << 20  # one side's files, or a GGUF's metadata
MAX_JSON_VALUES = 10_000_000  # a vocabulary of 260,000 with its merges has 2,500,000
MAX_TEKKEN_SPECIAL = 100_000
MAX_GGUF_KEYS = 10_000
MAX_GGUF_STRINGS = 4_000_000  # tokens and merges together
MAX_UPLOADED_BYTES = 500 << 20  # in one browser tab
MAX_RUNS = 4  # scans and audits at once, over all tabs
KEPT_WORKSPACE_SECONDS, MAX_KEPT_WORKSPACES = 10 * 60, 8  # of tabs that have closed or lost their connection
ANSWER_BYTES_PER_BYTE, SPARE_ANSWER_BYTES = 64, 1 << 20  # what a command may print for the requests that it was sent
MAX_WORKERS = 16
MAX_SPARE_WORKERS = 4  # workers that stay loaded although no side uses them

HUB_SECONDS = 10
SERVER_SECONDS = 15
LOAD_SECONDS = 180
MAX_AUDIT_SECONDS = 86_400
MAX_SHARED_AUDIT_SECONDS = 600
SHRINK_SECONDS = 20
INSTALL_SECONDS = 1800  # llama-cpp-python compiles

# The Vocabulary page.
MAX_QUERY_CHARACTERS = 2_000
SEARCH_SECONDS = 3
MAX_WORD_CHARACTERS = 200

# A chat.
MAX_MESSAGES = 10_000
MAX_NESTING = 50
MAX_TEMPLATE_CHARACTERS = 200_000
MAX_TEMPLATE_BYTES_IN_USE = 512 << 20  # the memory that a template may take as it renders

# A scan.
MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_ROW_CHARACTERS = 50_000_000  # as written, with its escapes and other columns
MAX_JOBS = 256
MAX_GROUPS, MAX_GROUP_CHARACTERS = 10_000, 1_000  # of a count, and in the name of one
MAX_PRICE = 1_000_000  # dollars for a million tokens

PEEKED_ROWS = 100  # these choose a table's separator, header and column
BATCH_CHARACTERS = 256_000
BATCH_DOCUMENTS = 2_000
SHARD_BYTES = 8 << 20  # one task on a cluster
MAX_REREAD_SHARDS = 16  # parts of a file that can only be read from its start

SAMPLED_DOCUMENTS = 100  # mismatches drawn at random, to count causes
MAX_ACCEPTED_DOCUMENTS, MAX_ACCEPTED_BYTES = 20_000, 100 << 20  # mismatches that a scan with --ignore explains
VARIED_DOCUMENTS = 40  # and one for each of this many first differences, to catch rare causes
SAMPLED_BYTES = 1_000_000  # fewer are drawn where they would hold more than this
VARIED_BYTES = 20_000  # in one document
SHRUNK_CAUSES = 10
SCAN_SHRINK_SECONDS = 5  # for each cause
LISTED_ROWS = 20  # rows listed for each kind of problem, in every format but CSV
STOPPING_SECONDS = 3  # for a stopped scan to end its batch, and again to explain what it has found

CONNECT_SECONDS = 15  # to reach a scheduler, and again to wait for its first worker


def encode_seconds(size: int) -> float:
    """How long a side may work on a request of that many bytes before it counts as hung."""
    setting = os.environ.get("TOKINSPECT_TIMEOUT", "20")
    try:
        return float(setting) * (1 + size / 500_000)
    except ValueError:
        raise InspectorError(f"TOKINSPECT_TIMEOUT is {setting!r}. Set it to a number of seconds.") from None


MAX_CHAT_SHAPES = 1_000  # of a scan, each of which gets the checks of one chat
