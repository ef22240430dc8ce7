/* A vector of eight floats, on AVX2 or as two halves (see quad.h).
 *
 * Both forms add in the same order, so every build gives the same bits.
 */
#ifndef GUIDED_TOPICS_SIMD_H
#define GUIDED_TOPICS_SIMD_H

#include <stddef.h>
#include <stdint.h>

#include "quad.h"

#define LANES 8

#ifdef _MSC_VER
#include <intrin.h>

static inline int lowest_bit(uint64_t bits) {
    unsigned long place;
    _BitScanForward64(&place, bits);
    return (int)place;
}
#else
#define lowest_bit __builtin_ctzll
#endif

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256 vec;

#define VEC_BINARY(name) \
    static inline vec v_##name(vec a, vec b) { return _mm256_##name##_ps(a, b); }

static inline vec v_load(const float *from) { return _mm256_loadu_ps(from); }
static inline void v_store(float *to, vec a) { _mm256_storeu_ps(to, a); }
static inline vec v_splat(float value) { return _mm256_set1_ps(value); }
static inline vec v_join(quad low, quad high) { return _mm256_set_m128(high, low); }
static inline quad v_low(vec a) { return _mm256_castps256_ps128(a); }
static inline quad v_high(vec a) { return _mm256_extractf128_ps(a, 1); }

static inline vec v_where_at_most(vec a, vec limit, vec value) {
    return _mm256_and_ps(_mm256_cmp_ps(a, limit, _CMP_LE_OQ), value);
}

static inline vec v_masked_bits(vec a, int mask) {
    return _mm256_cvtepi32_ps(_mm256_and_si256(_mm256_castps_si256(a), _mm256_set1_epi32(mask)));
}

static inline vec v_splat_last(vec a) { return _mm256_permutevar8x32_ps(a, _mm256_set1_epi32(7)); }

static inline vec v_running_sums(vec a) {
    a = _mm256_add_ps(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 4)));
    a = _mm256_add_ps(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 8)));
    vec lasts = _mm256_permute_ps(a, 0xFF);
    return _mm256_add_ps(a, _mm256_permute2f128_ps(lasts, lasts, 0x08));
}

static inline int v_count_at_most(vec a, vec limit) {
    return _mm_popcnt_u32(_mm256_movemask_ps(_mm256_cmp_ps(a, limit, _CMP_LE_OQ)));
}

/* Columns `first` to `first + 3` of eight rows that lie `stride` floats apart. */
static inline void v_load_columns(const float *first, size_t stride, vec *columns) {
    vec pairs[4];
    for (int row = 0; row < 4; row++) {
        vec upper = _mm256_castps128_ps256(q_load(first + row * stride));
        pairs[row] = _mm256_insertf128_ps(upper, q_load(first + (row + 4) * stride), 1);
    }
    vec low01 = _mm256_unpacklo_ps(pairs[0], pairs[1]), low23 = _mm256_unpacklo_ps(pairs[2], pairs[3]);
    vec high01 = _mm256_unpackhi_ps(pairs[0], pairs[1]), high23 = _mm256_unpackhi_ps(pairs[2], pairs[3]);
    columns[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    columns[1] = _mm256_shuffle_ps(low01, low23, 0xEE);
    columns[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    columns[3] = _mm256_shuffle_ps(high01, high23, 0xEE);
}

static inline vec v_bits_to_exponent(vec a) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}

#else

typedef struct { quad low, high; } vec;

static inline vec v_join(quad low, quad high) { vec both = {low, high}; return both; }

#define VEC_BINARY(name) \
    static inline vec v_##name(vec a, vec b) { \
        return v_join(q_##name(a.low, b.low), q_##name(a.high, b.high)); \
    }

static inline vec v_load(const float *from) { return v_join(q_load(from), q_load(from + 4)); }
static inline void v_store(float *to, vec a) { q_store(to, a.low); q_store(to + 4, a.high); }
static inline vec v_splat(float value) { return v_join(q_splat(value), q_splat(value)); }
static inline quad v_low(vec a) { return a.low; }
static inline quad v_high(vec a) { return a.high; }

static inline vec v_where_at_most(vec a, vec limit, vec value) {
    return v_join(
        q_where_at_most(a.low, limit.low, value.low), q_where_at_most(a.high, limit.high, value.high)
    );
}

static inline vec v_masked_bits(vec a, int mask) {
    return v_join(q_masked_bits(a.low, mask), q_masked_bits(a.high, mask));
}

static inline vec v_splat_last(vec a) { return v_join(q_splat_last(a.high), q_splat_last(a.high)); }

static inline vec v_running_sums(vec a) {
    quad low = q_running_sums(a.low);
    return v_join(low, q_add(q_running_sums(a.high), q_splat_last(low)));
}

static inline int v_count_at_most(vec a, vec limit) {
    return q_count_at_most(a.low, limit.low) + q_count_at_most(a.high, limit.high);
}

static inline void v_load_columns(const float *first, size_t stride, vec *columns) {
    quad upper[4], lower[4];
    for (int row = 0; row < 4; row++) {
        upper[row] = q_load(first + row * stride);
        lower[row] = q_load(first + (row + 4) * stride);
    }
    q_transpose(upper);
    q_transpose(lower);
    for (int column = 0; column < 4; column++) columns[column] = v_join(upper[column], lower[column]);
}

static inline vec v_bits_to_exponent(vec a) {
    return v_join(q_bits_to_exponent(a.low), q_bits_to_exponent(a.high));
}

#endif

VEC_BINARY(add)
VEC_BINARY(sub)
VEC_BINARY(mul)
VEC_BINARY(div)
VEC_BINARY(min)
VEC_BINARY(max)

/* By plain loads, which beat AVX2's own gather on many processors. `volatile` keeps the compiler
 * from picking the columns out of a vector, which is slower than loading them. */
#define VEC_GATHER(name, column) \
    static inline vec name(const float *row, const volatile column *at) { \
        return v_join( \
            q_of(row[at[0]], row[at[1]], row[at[2]], row[at[3]]), \
            q_of(row[at[4]], row[at[5]], row[at[6]], row[at[7]]) \
        ); \
    }

VEC_GATHER(v_gather, uint16_t)
VEC_GATHER(v_gather_wide, uint32_t)

static inline float v_first(vec a) { return q_first(v_low(a)); }
static inline float v_sum(vec a) { return q_sum(q_add(v_low(a), v_high(a))); }
static inline float v_largest(vec a) { return q_largest(q_max(v_low(a), v_high(a))); }

/* exp(x) for x in [-80, 80], to a few units in the last place. libm's differs by platform. */
static inline vec v_exp(vec x) {
    /* Adding 1.5 * 2^23 rounds to a whole number n; the 127 leaves 2^n's exponent in the low bits. */
    const vec rounder = v_splat(12582912.0f + 127.0f);
    vec shifted = v_add(v_mul(x, v_splat(1.44269504f)), rounder);
    vec n = v_sub(shifted, rounder);
    /* ln 2 in two parts, of which the first multiplies exactly. */
    vec rest = v_sub(v_sub(x, v_mul(n, v_splat(0.693359375f))), v_mul(n, v_splat(-2.12194440e-4f)));
    vec series = v_splat(1.0f / 720);
    series = v_add(v_mul(series, rest), v_splat(1.0f / 120));
    series = v_add(v_mul(series, rest), v_splat(1.0f / 24));
    series = v_add(v_mul(series, rest), v_splat(1.0f / 6));
    series = v_add(v_mul(series, rest), v_splat(0.5f));
    series = v_add(v_mul(series, rest), v_splat(1.0f));
    series = v_add(v_mul(series, rest), v_splat(1.0f));
    return v_mul(series, v_bits_to_exponent(shifted));
}

/* log(x) for positive x, to within 1e-5. */
static inline vec v_log(vec x) {
    const vec per_bit = v_splat(1.0f / (1 << 23));
    vec exponent = v_sub(v_mul(v_masked_bits(x, 0x7F800000), per_bit), v_splat(127));
    vec fraction = v_mul(v_masked_bits(x, 0x007FFFFF), per_bit);
    /* log(1 + f) = 2 atanh(f / (2 + f)) */
    vec s = v_div(fraction, v_add(fraction, v_splat(2))), square = v_mul(s, s);
    vec series = v_splat(2.0f / 9);
    series = v_add(v_mul(series, square), v_splat(2.0f / 7));
    series = v_add(v_mul(series, square), v_splat(2.0f / 5));
    series = v_add(v_mul(series, square), v_splat(2.0f / 3));
    series = v_add(v_mul(series, square), v_splat(2));
    return v_add(v_mul(exponent, v_splat(0.693147181f)), v_mul(series, s));
}

#endif
