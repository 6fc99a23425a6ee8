# The structs of ShortWords, and then what a Lexicon and its decoders share.

from bpe_cli.kernels.base.machine cimport u8, u32, u64

cdef enum:
    LONGEST_SHORT_WORD = 15  # bytes, with its gap; and the same for their output
    SHORT_SLOT_BITS = 16
    USUAL_HIT_BYTES = 128  # between two other words; so many are copied whatever the length

cdef struct ShortSlot:
    u8 output[LONGEST_SHORT_WORD]
    u8 length  # of the output
    u64 head  # the two halves of the key
    u64 tail

cdef struct ShortKey:
    u64 head
    u64 tail
    ShortSlot* slot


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
