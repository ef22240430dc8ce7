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


cdef inline float as_uniform(uint32_t bits) noexcept nogil:
    """A multiple of 2^-24 in [0, 1)."""
    return <float><int32_t>(bits >> 8) * <float>(1.0 / 16777216)


cdef inline float random_uniform(uint64_t key, uint64_t place) noexcept nogil:
    return as_uniform(random_bits(key, place))


cdef inline void fill_uniforms(
    uint64_t key, uint64_t place, int count, float* uniforms  # out
) noexcept nogil:
    """Several for one place, in arithmetic that is all 32 bits wide."""
    cdef uint32_t first = random_bits(key, place), i
    for i in range(<uint32_t>count):
        uniforms[i] = as_uniform(scramble(first + i * 0x9E3779B9U))
