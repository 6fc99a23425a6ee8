# Integer types, and the only compiler- or processor-specific code in the package.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint8_t u8
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef Py_ssize_t isize

# The result of a function that returns nothing, but may raise without holding the GIL.
ctypedef int fallible

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)

cdef extern from * nogil:
    """
    #if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "bpe needs a little-endian processor"
    #endif

    #define EACH_BYTE 0x0101010101010101ULL
    #define MIX 0x5851F42D4C957F2DULL

    #ifdef _MSC_VER
    #include <intrin.h>
    static __inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
    static __inline int highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return i; }
    #define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
    #define load_acquire(p) (*(volatile uint64_t *)(p))
    #define store_release(p, x) (*(volatile uint64_t *)(p) = (x))
    #define load_shared_byte(p) (*(volatile uint8_t *)(p))
    #define store_shared_byte(p, x) (*(volatile uint8_t *)(p) = (x))
    static __inline uint64_t folded_product(uint64_t a, uint64_t b) { return a * b ^ __umulh(a, b); }
    #else
    #define lowest_bit(x) __builtin_ctzll(x)
    #define highest_bit(x) (63 ^ __builtin_clzll(x))
    #define prefetch(p) __builtin_prefetch(p)
    #define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define store_release(p, x) __atomic_store_n(p, x, __ATOMIC_RELEASE)
    #define load_shared_byte(p) __atomic_load_n(p, __ATOMIC_RELAXED)
    #define store_shared_byte(p, x) __atomic_store_n(p, x, __ATOMIC_RELAXED)
    static inline uint64_t folded_product(uint64_t a, uint64_t b) {
        __uint128_t product = (__uint128_t)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    #endif

    #if (defined(__SSE2__) || defined(_M_X64)) && !defined(BPE_PORTABLE)
    #include <emmintrin.h>
    static __inline uint64_t flags_to_bits(const uint8_t *p) {
        uint64_t bits = 0;
        for (int i = 0; i < 64; i += 16)
            bits |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(p + i))) << i;
        return bits;
    }
    static __inline void add_to_eight(uint32_t *sums, const uint32_t *p, uint32_t x) {
        for (int i = 0; i < 8; i += 4) {
            __m128i four = _mm_loadu_si128((const __m128i *)(p + i));
            _mm_storeu_si128((__m128i *)(sums + i), _mm_add_epi32(four, _mm_set1_epi32(x)));
        }
    }
    /* SSE2 has no minimum of 32-bit integers, but positive floats are in the order of their bits. */
    typedef __m128 Quad;
    #define load_quad(p) _mm_load_ps((const float *)(p))
    #define lesser(a, b) _mm_min_ps(a, b)
    static __inline uint32_t least(Quad q) {
        q = _mm_min_ps(q, _mm_movehl_ps(q, q));
        return _mm_cvtsi128_si32(_mm_castps_si128(_mm_min_ss(q, _mm_shuffle_ps(q, q, 1))));
    }
    #elif defined(__aarch64__) && !defined(BPE_PORTABLE)
    #include <arm_neon.h>
    /* Each flag keeps the bit of its place among eight, and pairwise sums bring the eight together. */
    static __inline uint64_t flags_to_bits(const uint8_t *p) {
        uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
        uint8x16_t low = vpaddq_u8(vandq_u8(vld1q_u8(p), places), vandq_u8(vld1q_u8(p + 16), places));
        uint8x16_t high = vpaddq_u8(vandq_u8(vld1q_u8(p + 32), places), vandq_u8(vld1q_u8(p + 48), places));
        uint8x16_t fours = vpaddq_u8(low, high);
        return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
    }
    static __inline void add_to_eight(uint32_t *sums, const uint32_t *p, uint32_t x) {
        for (int i = 0; i < 8; i += 4) vst1q_u32(sums + i, vaddq_u32(vld1q_u32(p + i), vdupq_n_u32(x)));
    }
    typedef uint32x4_t Quad;
    #define load_quad(p) vld1q_u32(p)
    #define lesser(a, b) vminq_u32(a, b)
    #define least(q) vminvq_u32(q)
    #else
    /* The product has a bit of each of eight bytes in its last byte. */
    static __inline uint64_t flags_to_bits(const uint8_t *p) {
        uint64_t bits = 0, eight;
        for (int i = 0; i < 64; i += 8) {
            memcpy(&eight, p + i, 8);
            bits |= (eight & EACH_BYTE) * 0x0102040810204080ULL >> 56 << i;
        }
        return bits;
    }
    static __inline void add_to_eight(uint32_t *sums, const uint32_t *p, uint32_t x) {
        for (int i = 0; i < 8; i++) sums[i] = p[i] + x;
    }
    typedef struct { uint32_t at[4]; } Quad;
    static __inline Quad load_quad(const uint32_t *p) { Quad q; memcpy(&q, p, 16); return q; }
    static __inline Quad lesser(Quad a, Quad b) {
        for (int i = 0; i < 4; i++) a.at[i] = a.at[i] < b.at[i] ? a.at[i] : b.at[i];
        return a;
    }
    static __inline uint32_t least(Quad q) {
        uint32_t a = q.at[0] < q.at[1] ? q.at[0] : q.at[1], b = q.at[2] < q.at[3] ? q.at[2] : q.at[3];
        return a < b ? a : b;
    }
    #endif

    #ifndef __has_feature  /* which is how Clang tells */
    #define __has_feature(name) 0
    #endif
    #if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    #define SANITIZED 1
    #define ENTRY_PADDING 0
    #elif defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
    #define SANITIZED 1
    #define ENTRY_PADDING 32
    #else
    #define SANITIZED 0
    #define ENTRY_PADDING 0
    #endif
    """
    int lowest_bit(u64 nonzero)
    int highest_bit(u64 nonzero)
    u64 folded_product(u64 a, u64 b)  # the two halves of the 128-bit product, XORed
    bint unlikely(bint condition)  # Cython defines this
    void prefetch(const void* address)
    u64 load_acquire(const u64* address)
    void store_release(u64* address, u64 value)
    u8 load_shared_byte(const u8* address)  # atomic, but it orders nothing else
    void store_shared_byte(u8* address, u8 value)
    u64 flags_to_bits(const u8* flags)  # a bit for each of 64 bytes, which are 0 or 0xFF
    void add_to_eight(u32* sums, const u32* numbers, u32 addend)
    ctypedef struct Quad:  # four numbers, each from 2**23 up to 2**31 - 2**23
        pass
    Quad load_quad(const u32* aligned)
    Quad lesser(Quad a, Quad b)
    u32 least(Quad numbers)
    const u64 EACH_BYTE  # times a byte: that byte eight times
    const u64 MIX  # an odd number with well-mixed bits, for hashing
    const bint SANITIZED
    # Wide loads run on into the next Entry, and ignore what they find. ThreadSanitizer would take
    # that for a race, so there the entries are kept apart.
    enum: ENTRY_PADDING


cdef inline u32 load16(const u8* unaligned) noexcept nogil:
    cdef uint16_t value
    memcpy(&value, unaligned, 2)
    return value


cdef inline u64 load64(const u8* unaligned) noexcept nogil:
    cdef u64 value
    memcpy(&value, unaligned, 8)
    return value


# A memcpy for mostly short text. Both sides need 32 bytes of slack, which every Buffer has.
cdef inline void copy_short(u8* target, const u8* source, isize length) noexcept nogil:
    memcpy(target, source, 32)
    if length > 32:
        memcpy(target, source, length)


# Makes every bit of the result depend on every bit given (the SplitMix64 finaliser).
cdef inline u64 scramble(u64 bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


# The next of SplitMix64's numbers, in 53 bits.
cdef inline u64 draw(u64* state) noexcept nogil:
    state[0] += 0x61C8864680B583EBULL
    return scramble(state[0]) >> 11
