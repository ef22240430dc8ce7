# Random numbers without state: any thread can compute the one for any place.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef inline uint32_t scramble(uint32_t bits) noexcept nogil:
    """MurmurHash3's finaliser, whose 32-bit arithmetic compilers can vectorise."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U
    return bits ^ (bits >> 16)


cdef inline uint32_t random_bits(uint64_t key, uint64_t place) noexcept nogil:
    cdef uint64_t both = key + place
    return scramble(scramble(<uint32_t>both) ^ <uint32_t>(both >> 32))


cdef inline float random_uniform(uint64_t key, uint64_t place) noexcept nogil:
    """A multiple of 2^-24 in [0, 1)."""
    return <float><int32_t>(random_bits(key, place) >> 8) * <float>(1.0 / 16777216)
