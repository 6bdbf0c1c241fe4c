# Fields of bits, least significant first, and numbers in Elias' delta code.
#
# Both directions move 8 bytes at a time, so every buffer has at least 8 to spare at its end.

cdef extern from * nogil:
    """
    #if defined(_MSC_VER) && !defined(__clang__)
    #include <intrin.h>
    static __inline int tsdistill_top_bit(unsigned long long value) {
        unsigned long index;
        _BitScanReverse64(&index, value);
        return (int)index;
    }
    #else
    #define tsdistill_top_bit(value) (63 ^ __builtin_clzll(value))
    #endif
    #if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    #error "the compressed format is written for little-endian CPUs"
    #endif
    """
    int top_bit "tsdistill_top_bit"(uint64_t value)  # floor(log2(value)), for a value above 0

cdef enum:
    SPARE_ITEMS = 96  # after the end of each working array, for loops that overshoot
    N_STRANDS = 8  # parts of a long block that are decoded side by side


cdef inline int n_bits_in(uint64_t value) noexcept nogil:
    return top_bit(value | 1) + (value != 0)


cdef inline uint64_t zigzag(int64_t value) noexcept nogil:
    """0, -1, 1, -2... become 0, 1, 2, 3..."""
    return (<uint64_t>value << 1) ^ <uint64_t>(value >> 63)


cdef inline int64_t unzigzag(uint64_t number) noexcept nogil:
    return <int64_t>(number >> 1) ^ -<int64_t>(number & 1)


# Arithmetic modulo 2**64. In C, a signed overflow is undefined.
cdef inline int64_t plus(int64_t a, int64_t b) noexcept nogil:
    return <int64_t>(<uint64_t>a + <uint64_t>b)


cdef inline int64_t minus(int64_t a, int64_t b) noexcept nogil:
    return <int64_t>(<uint64_t>a - <uint64_t>b)


cdef inline int64_t times(int64_t a, int64_t b) noexcept nogil:
    return <int64_t>(<uint64_t>a * <uint64_t>b)


# Conversions that vectorise on every instruction set, for magnitudes under 2**51. Beside 1.5 *
# 2**52 a double has no fraction, and its low bits are an integer in two's complement.
cdef inline int64_t nearest_integer(double value) noexcept nogil:
    return minus(bits_of(value + 6755399441055744.0), bits_of(6755399441055744.0))


cdef inline double small_to_double(int64_t value) noexcept nogil:
    return from_bits(plus(value, bits_of(6755399441055744.0))) - 6755399441055744.0


cdef void* carve(size_t* address, Py_ssize_t n_items, Py_ssize_t itemsize) noexcept nogil:
    """Take an array from the memory at `address`, and move that on. From 0, this measures.

    A coder's arrays share one allocation, which malloc keeps for the next call. Separate ones
    would go back to the system, and their page faults cost as much as coding a block.
    """
    cdef size_t start = (address[0] + 63) // 64 * 64 + 64  # interpolation writes before an array
    address[0] = start + (n_items + SPARE_ITEMS) * itemsize
    return <void*>start


cdef struct BitWriter:
    uint8_t* at  # the byte that is being filled
    uint64_t pending
    int n_pending


cdef inline void put_few_bits(BitWriter* writer, uint64_t bits, int n_bits) noexcept nogil:
    """Append up to 56 bits."""
    cdef uint64_t pending = writer.pending | (bits << writer.n_pending)
    n_bits += writer.n_pending
    memcpy(writer.at, &pending, 8)
    writer.at += n_bits >> 3
    writer.pending, writer.n_pending = pending >> (n_bits & 56), n_bits & 7


cdef inline void put_bits(BitWriter* writer, uint64_t bits, int n_bits) noexcept nogil:
    """Append the low n_bits of `bits`."""
    if n_bits > 56:
        put_few_bits(writer, <uint32_t>bits, 32)
        bits, n_bits = bits >> 32, n_bits - 32
    bits &= (<uint64_t>1 << n_bits) - 1
    put_few_bits(writer, bits, n_bits)


cdef void put_number(BitWriter* writer, uint64_t number) noexcept nogil:
    cdef int length = n_bits_in(number), n_zeros = top_bit(length + 1)
    put_bits(writer, (2 * (length + 1) + 1) << n_zeros, 2 * n_zeros + 1)
    put_bits(writer, number, max(length - 1, 0))


cdef inline uint8_t* end_of_bytes(const BitWriter* writer) noexcept nogil:
    return writer.at + (writer.n_pending > 0)


cdef struct BitReader:
    # Past the end it reads garbage, but stays in bounds. Its user checks `position` at last.
    const uint8_t* data
    uint64_t n_bytes
    uint64_t position  # in bits


cdef int refuse_block() except -1 nogil:
    with gil:
        raise ValueError("the compressed data is damaged: a block does not decode")


cdef inline uint64_t peek_bits(const BitReader* reader) noexcept nogil:
    """At least the next 57 bits."""
    cdef uint64_t bits
    memcpy(&bits, reader.data + min(reader.position >> 3, reader.n_bytes), 8)
    return bits >> (reader.position & 7)


cdef inline uint64_t take_few_bits(BitReader* reader, int n_bits) noexcept nogil:
    cdef uint64_t bits = peek_bits(reader)
    reader.position += n_bits
    return bits & ((<uint64_t>1 << n_bits) - 1)


cdef inline uint64_t take_bits(BitReader* reader, int n_bits) noexcept nogil:
    cdef uint64_t low
    if n_bits <= 56:
        return take_few_bits(reader, n_bits)
    low = take_few_bits(reader, 32)
    return low | (take_few_bits(reader, n_bits - 32) << 32)


cdef uint64_t take_number(BitReader* reader) except? 0 nogil:
    cdef int n_zeros = 0, length
    while n_zeros < 7 and not take_few_bits(reader, 1):
        n_zeros += 1
    length = (1 << n_zeros) + <int>take_few_bits(reader, n_zeros) - 1
    if length > 64:
        refuse_block()
    return (<uint64_t>1 << (length - 1)) | take_bits(reader, length - 1) if length else 0


cdef Py_ssize_t take_count(BitReader* reader, Py_ssize_t limit) except -1 nogil:
    """A number that may not exceed the limit."""
    cdef uint64_t number = take_number(reader)
    if number > <uint64_t>limit:
        refuse_block()
    return number
