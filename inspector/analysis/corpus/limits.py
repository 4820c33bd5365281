"""The sizes and times that bound a scan. docs/corpus.md gives them to users."""

MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_ROW_CHARACTERS = 50_000_000  # as written, with its escapes and other columns
MAX_JOBS = 256

PEEKED_ROWS = 100  # these choose a table's separator, header and column
BATCH_CHARACTERS = 256_000
BATCH_DOCUMENTS = 2_000
SHARD_BYTES = 8 << 20  # one task on a cluster
MAX_REREAD_SHARDS = 16  # of a file that can only be read from its start

SAMPLED_DOCUMENTS = 100  # mismatches drawn at random, to count causes
VARIED_DOCUMENTS = 40  # and one for each of this many first differences, to catch rare causes
SAMPLED_BYTES = 1_000_000  # fewer are drawn where they would hold more than this
VARIED_BYTES = 20_000  # in one document
SHRUNK_CAUSES = 10
SHRINK_SECONDS = 5  # for each
LISTED_ROWS = 20  # of each sort, in every format but CSV
STOPPING_SECONDS = 3  # for a stopped scan to end its batch, and again to explain what it has found

CONNECT_SECONDS = 15  # to a scheduler, and again for its first worker
