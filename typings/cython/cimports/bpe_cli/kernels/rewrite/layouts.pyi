from typing import Any

SPACE_FOLLOWS: int
HAS_PREFIX: int
SILENT: int
WATCHED: int
LEAVES_START: int
SHORT: int
LONGEST_SHORT_WORD: int
SHORT_SLOT_BITS: int
USUAL_HIT_BYTES: int

ShortSlot: Any
ShortKey: Any
Spelling: Any
