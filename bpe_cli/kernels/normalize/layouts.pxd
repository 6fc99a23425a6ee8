# The structs and constants that the stages share.

from bpe_cli.kernels.base.machine cimport u8

cdef enum:
    WINDOW_BYTES = 4096  # the most that is searched at once: 64 words of 64 bits
    BYTE_GROUPS = 8
    NOT_A_CHARACTER = 0x110000

# The least and greatest first and second byte of some prefixes. It is empty if least > most.
cdef struct Bounds:
    u8 least[2]
    u8 most[2]
