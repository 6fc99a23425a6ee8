from typing import Any

WINDOW_BYTES: int
BYTE_GROUPS: int
NOT_A_CHARACTER: int

Bounds: Any
