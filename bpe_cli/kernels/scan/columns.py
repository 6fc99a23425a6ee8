"""Taking some columns out of tab-separated lines, and putting their rewriting back.

The fields become lines of their own, so no other kernel knows about columns.
"""

from collections.abc import Sequence
from typing import Any

import cython
from cython import cast, cclass, final, nogil, pointer
from cython.cimports.bpe_cli.kernels.base.layouts import LF, SPACE, TAB
from cython.cimports.bpe_cli.kernels.base.machine import copy_short, isize, u8, u32
from cython.cimports.bpe_cli.kernels.base.memory import Buffer
from cython.cimports.bpe_cli.kernels.base.utf8 import after_boms, check_utf8
from cython.cimports.bpe_cli.kernels.scan.lines import find_byte

from bpe_cli.errors import TextError

Field: Any = cython.struct(start=u32, end=u32)


@final
@cclass
class ColumnPicker:
    """For one thread, since it remembers where the fields were."""

    columns: Buffer
    places: Buffer

    def __init__(self, columns: Sequence[int]) -> None:
        """Columns count from 1, and are in ascending order."""
        self.columns = Buffer()
        self.places = Buffer()
        column: isize
        for column in columns:
            self.columns.append(cast(pointer[u8], cython.address(column)), cython.sizeof(isize))

    def take(self, block: Buffer, fields: Buffer) -> None:
        """Replace `fields` with the chosen ones, each as a line."""
        text, wanted = block.data, cast(pointer[isize], self.columns.data)
        count: isize = self.columns.size // cython.sizeof(isize)
        position = fields.reserve(block.size + 1)
        start: isize = 0
        self.places.size = 0
        with nogil:
            check_utf8(text, 0, block.size)  # the other columns may be copied
            while start < block.size:
                line_end = find_byte(text, LF, start, block.size)
                column: isize = 1
                end = find_byte(text, TAB, start, line_end)
                for i in range(count):
                    while column < wanted[i]:
                        if end == line_end:
                            raise TextError(
                                f"there is no column {wanted[i]}: the line has only {column}", start
                            )
                        start, column = end + 1, column + 1
                        end = find_byte(text, TAB, start, line_end)
                    place = Field(start=start, end=end)
                    self.places.append(
                        cast(pointer[u8], cython.address(place)), cython.sizeof(Field)
                    )
                    first = after_boms(text, start, end)  # which `paste` puts here
                    copy_short(position, text + first, end - first)
                    position += end - first + 1
                    position[-1] = LF
                start = line_end + 1
        fields.size = position - fields.data

    def start_of(self, field: isize) -> int:
        """The offset in the block of a field that was taken."""
        return cast(int, cast(pointer[Field], self.places.data)[field].start)

    def put_back(self, block: Buffer, fields: Buffer, target: Buffer) -> None:
        """Replace `target` with the block, but with these lines in the taken fields' places."""
        places = cast(pointer[Field], self.places.data)
        position = target.reserve(block.size + fields.size)
        copied: isize = 0
        start: isize = 0
        with nogil:
            tab = find_byte(fields.data, TAB, 0, fields.size)
            while tab < fields.size:  # a GPT-2 token can spell one, but must add no column
                fields.data[tab] = SPACE
                tab = find_byte(fields.data, TAB, tab, fields.size)
            for i in range(self.places.size // cython.sizeof(Field)):
                copy_short(position, block.data + copied, places[i].start - copied)
                position += places[i].start - copied
                end = find_byte(fields.data, LF, start, fields.size)
                copy_short(position, fields.data + start, end - start)
                position += end - start
                copied, start = places[i].end, end + 1
            copy_short(position, block.data + copied, block.size - copied)
        target.size = position - target.data + block.size - copied
