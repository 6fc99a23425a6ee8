from typing import Any

SPACE_FOLLOWS: int
HAS_PREFIX: int
SILENT: int
WATCHED: int
LEAVES_START: int
SHORT: int

Spelling: Any
