# What a Lexicon and its decoders share.

from bpe_cli.kernels.base.machine cimport u8

cdef enum:
    SPACE_FOLLOWS = 1
    HAS_PREFIX = 2  # it starts with a space that a record does not
    SILENT = 4
    WATCHED = 8
    LEAVES_START = 16  # the unit after it can still start the record

cdef enum:
    SHORT = 14

# All that decoding needs of most units, in one place. A longer text has the length SHORT + 1.
cdef struct Spelling:
    u8 text[SHORT]
    u8 length
    u8 flags
