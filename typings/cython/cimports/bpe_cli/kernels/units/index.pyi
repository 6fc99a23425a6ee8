from typing import Any

from bpe_cli.kernels.units.index import *

def unit_of_symbol(symbol: int, first_units: Any, characters: int) -> int: ...
