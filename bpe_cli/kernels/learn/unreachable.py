"""Finding the units of a model that its merges never make, such as 588 of Llama 3's."""

from cython import cast, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import BATCH_BYTES, GAP, NORMAL, UNUSED
from cython.cimports.bpe_cli.kernels.base.machine import isize, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import character_length
from cython.cimports.bpe_cli.kernels.encode.alphabet import named_character, room_to_spell
from cython.cimports.bpe_cli.kernels.encode.lockstep import Lockstep
from cython.cimports.bpe_cli.kernels.encode.merge_table import MergeTable
from cython.cimports.bpe_cli.kernels.encode.tree_merger import close_gaps


def unreachable_units(table: MergeTable) -> list[list[bytes]]:
    """Encode each unit's own name, and list the parts of those that do not become one."""
    lockstep, memory = Lockstep(table), Buffer()
    found = []
    unit: isize = 1
    while unit < table.units.count:
        room: isize = room_to_spell(2 * BATCH_BYTES + table.units.name(unit).length)
        symbols = cast(pointer[u32], memory.reserve(8 * room))
        symbols[0] = GAP
        count: isize = 1
        with nogil:
            while unit < table.units.count:
                name, kind = table.units.name(unit), table.units.units[unit].kind
                if count + room_to_spell(name.length) > room:
                    break
                position: isize = 0 if kind in (NORMAL, UNUSED) else name.length
                while position < name.length:
                    symbols[count] = named_character(name.data + position)
                    position += character_length(name.data[position])
                    count += 1
                symbols[count] = GAP
                count += 1
                unit += 1
            count = close_gaps(symbols, lockstep.merge(symbols, symbols + room, count))
        start: isize = 1
        for cell in range(1, count):
            if symbols[cell] == GAP:
                if cell - start > 1:
                    found.append([table.name_of(symbols[i]) for i in range(start, cell)])
                start = cell + 1
    return found
