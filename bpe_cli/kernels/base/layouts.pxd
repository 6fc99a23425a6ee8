# The structs and constants that kernels pass to each other.

from bpe_cli.kernels.base.machine cimport isize, u8, u32, u64

cdef enum:
    TAB = 9
    LF = 10
    CR = 13
    SPACE = 32

# UTF-8 never holds these two bytes, so they can stand in a block beside any text.
cdef enum:
    END_OF_DOCUMENT = 0xFF  # ends a record that may hold line ends; any other record ends in LF
    ADDED_TOKEN = 0xFE  # then an added token's number, in three bytes of the form 10xxxxxx
    ADDED_TOKEN_BYTES = 4


# One word in a WordTable.
cdef struct Entry:
    u64 first_seen  # in counts: the byte offset of the word's first occurrence
    u64 value       # what the table maps the word to
    u32 length
    u8 text[1]      # really `length` bytes, then any cached output

cdef enum:
    ENTRY_HEADER = 20  # the bytes before the text


cdef enum:
    BATCH_BYTES = 16384
    BATCH_SPARE = 64  # loops that work in groups, or look ahead, go this far past the last word
    OUTPUTS_AHEAD = 24  # how many words early a cached output is fetched
    BATCH_WORDS = BATCH_BYTES + BATCH_SPARE

# Words that are looked up together, so that their cache misses overlap.
cdef struct Batch:
    u8* text
    isize count
    u32 starts[BATCH_WORDS]
    u32 ends[BATCH_WORDS]
    # Filled in by the WordTable:
    u32 hashes[BATCH_WORDS]
    Entry* entries[BATCH_WORDS]
    u32 misses[BATCH_WORDS]  # the indices of the words that it did not hold
    isize miss_count


cdef enum:
    ENDS_WORD = 1
    ENDS_PIECE = 2  # a piece is merged as if it were a word of its own
    PROTECTED = 4   # a glossary match or an added token: never cut again
    IS_BYTE = 8     # one byte of a character that has no id
    UNKNOWN = 16    # it has no id of its own
    DROPPED = 32    # a byte that the model's owner leaves out

# A word, or a part of one, as byte offsets.
cdef struct Span:
    u32 start
    u32 end
    u32 symbol  # set by the encoder, and turned into a unit by the numberer
    u32 flags


# A symbol is a code point, perhaps with MARKED set, or FIRST_COMPOUND plus a unit.
cdef enum:
    BYTE_SYMBOLS = 512  # GPT-2 spells every byte with a code point below this
    GAP = 0x0A  # between two pieces; it is LF, which no merge holds
    LEADING_MARK = 0x2581  # starts each word in the raw scheme
    DROPPED_BYTE = 0xD800  # like the next two, a surrogate, which no text holds
    LINE_END = 0xD80A  # an LF in a document
    NAMED_SPACE = 0xD820  # a space in a unit's name; the symbol SPACE is for what must stay apart
    MARKED = 0x200000  # the end-of-word mark is glued on
    LONE_MARK = 0x20003C  # the mark as a symbol of its own; like its text, it starts with "<"
    FIRST_COMPOUND = 0x400000
    TIED = 0x7FFFFFFE  # the result of a rank that several merges share
    GONE = 0x7FFFFFFF  # merged into the symbol on its left
    NO_RANK = 0x1FFFFFF  # above every rank, and leaves 6 bits of an int free


# Some bytes, by their address or by their offset.
cdef struct Text:
    u8* data
    isize length

cdef struct Slice:
    u32 start
    u32 length


# The kinds of unit. Text cannot become one of those from BYTE on by being merged.
cdef enum:
    NORMAL   # a character, or the result of a merge
    TERM     # text that stays whole; SentencePiece's user-defined piece
    UNUSED   # SentencePiece merges it, but writes its parts
    BYTE     # <0x41>, for a character that has no id
    CONTROL  # <s>, or a special token
    ADDED    # an added token that is not special
    FOREIGN  # a dictionary has it, but the codes never write it

cdef enum:
    NO_UNIT = 0
    NO_ID = -1

# One row of a UnitTable.
cdef struct Unit:
    u32 name  # a reference to its entry in the table's `names`
    int id
    u32 left  # the units that it is merged from, or NO_UNIT
    u32 right
    u8 kind
    u8 ends_word  # whether its name ends in </w>

cdef struct Merge:
    u32 left
    u32 right
    u32 result
    u32 rank  # its own place in the list, or that of the first merge that it is tied with

# What a UnitIndex says must be done with a unit.
cdef enum:
    UNDO = 1
    SPELL_IN_BYTES = 2
    WRITE_UNKNOWN = 4


# The perfect hash of a MergeTable.
cdef struct PairHash:
    u64* slots
    u8* pilots
    u64 multiplier
    int bits  # there are 2**bits slots, and a quarter as many pilots
    u64 merge_count


# A lockstep key is LEAST_KEY + (rank << LANE_BITS) + lane, and SKIPPED more while dropout hides it.
cdef enum:
    LANE_BITS = 8
    LANE_MASK = 255
    LEAST_KEY = 0x800000
    SKIPPED = 0x40000000

cdef enum:
    MOST_ACTIVE_RUNS = 256
    MOST_NEIGHBOURS = 2 * MOST_ACTIVE_RUNS

# Adjacent cells that are merged apart from the rest.
cdef struct Run:
    u32 start
    u32 pairs  # one less than its cells

# A run that the lockstep is merging.
cdef struct ActiveRun:
    u32 block   # where its keys start
    u32 choice  # the key to merge, or last merged, or 0

# Two symbols that have just become neighbours, and the key that their rank is to be added to.
cdef struct Neighbours:
    u32 left
    u32 right
    u32 place
    u32 key


# A line or a document of a block, as dropout goes through it.
cdef struct Place:
    u64 line
    u64 seed
    isize start
    isize searched  # it has no end before this offset
    u8 end_byte  # LF, or END_OF_DOCUMENT


cdef enum:
    STRETCH_BITS = 7
    STRETCH = 1 << STRETCH_BITS  # the learner has one weight for so many cells

# Two adjacent symbols, while learning.
cdef struct Pair:
    u64 count
    u32 left
    u32 right
    u64 first  # its boundaries are positions[first : first + size]
    u32 size
    u32 move   # which Move of the current pass takes from it, or 0

# One shard's share of a pair.
cdef struct Share:
    u64 count
    u32 size_or_cursor  # first its cells, then where the next position is to be written
    u32 pair

# A pair in a PairQueue, with the count that it had when it was pushed.
cdef struct Candidate:
    u64 count
    u64 tie_break
    u32 pair
