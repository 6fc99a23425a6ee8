from typing import Any

TAB: int
LF: int
CR: int
SPACE: int
END_OF_DOCUMENT: int
ADDED_TOKEN: int
ADDED_TOKEN_BYTES: int
ENTRY_HEADER: int
BATCH_BYTES: int
BATCH_SPARE: int
OUTPUTS_AHEAD: int
BATCH_WORDS: int
ENDS_WORD: int
ENDS_PIECE: int
PROTECTED: int
BYTE_SYMBOLS: int
GAP: int
LEADING_MARK: int
MARKED: int
LONE_MARK: int
FIRST_COMPOUND: int
GONE: int
NO_RANK: int
FIRST_BYTE_ID: int
LANE_BITS: int
LANE_MASK: int
LEAST_KEY: int
SKIPPED: int
MOST_ACTIVE_RUNS: int
MOST_NEIGHBOURS: int
STRETCH_BITS: int
STRETCH: int

# The Cython compiler checks their fields.
Entry: Any
Batch: Any
Span: Any
Unit: Any
PairHash: Any
Run: Any
ActiveRun: Any
Neighbours: Any
Place: Any
Pair: Any
Share: Any
Candidate: Any
