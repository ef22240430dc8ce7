/* A vector of four floats, on the instructions that every x86-64 or 64-bit Arm processor has. */
#ifndef GUIDED_TOPICS_QUAD_H
#define GUIDED_TOPICS_QUAD_H

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>

typedef __m128 quad;

#define q_load _mm_loadu_ps
#define q_store _mm_storeu_ps
#define q_splat _mm_set1_ps
#define q_add _mm_add_ps
#define q_sub _mm_sub_ps
#define q_mul _mm_mul_ps
#define q_div _mm_div_ps
#define q_min _mm_min_ps
#define q_max _mm_max_ps
#define q_first _mm_cvtss_f32
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#define prefetch_for_later(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)

static inline quad q_of(float a, float b, float c, float d) { return _mm_setr_ps(a, b, c, d); }
static inline quad q_swap_halves(quad a) { return _mm_shuffle_ps(a, a, 0x4E); }
static inline quad q_swap_neighbours(quad a) { return _mm_shuffle_ps(a, a, 0xB1); }

static inline quad q_splat_last(quad a) { return _mm_shuffle_ps(a, a, 0xFF); }

static inline quad q_running_sums(quad a) {
    a = q_add(a, _mm_castsi128_ps(_mm_slli_si128(_mm_castps_si128(a), 4)));
    return q_add(a, _mm_castsi128_ps(_mm_slli_si128(_mm_castps_si128(a), 8)));
}

static inline int q_count_at_most(quad a, quad limit) {
    /* The constant's digits count the bits of 15 down to 0. */
    return 0x4332322132212110 >> 4 * _mm_movemask_ps(_mm_cmple_ps(a, limit)) & 7;
}

static inline void q_transpose(quad *rows) { _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]); }

static inline quad q_where_at_most(quad a, quad limit, quad value) {
    return _mm_and_ps(_mm_cmple_ps(a, limit), value);
}

static inline quad q_masked_bits(quad a, int mask) {
    return _mm_cvtepi32_ps(_mm_and_si128(_mm_castps_si128(a), _mm_set1_epi32(mask)));
}

static inline quad q_bits_to_exponent(quad a) {
    return _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a), 23));
}

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>

typedef float32x4_t quad;

#define q_load vld1q_f32
#define q_store vst1q_f32
#define q_splat vdupq_n_f32
#define q_add vaddq_f32
#define q_sub vsubq_f32
#define q_mul vmulq_f32
#define q_div vdivq_f32
#define q_min vminq_f32
#define q_max vmaxq_f32
#define q_first(a) vgetq_lane_f32(a, 0)
#ifdef _MSC_VER
#include <intrin.h>
#define prefetch __prefetch
#define prefetch_for_later __prefetch
#else
#define prefetch __builtin_prefetch
#define prefetch_for_later(address) __builtin_prefetch(address, 0, 2)
#endif

static inline quad q_of(float a, float b, float c, float d) {
    return vsetq_lane_f32(d, vsetq_lane_f32(c, vsetq_lane_f32(b, vdupq_n_f32(a), 1), 2), 3);
}

static inline quad q_swap_halves(quad a) { return vextq_f32(a, a, 2); }
static inline quad q_swap_neighbours(quad a) { return vrev64q_f32(a); }
static inline quad q_splat_last(quad a) { return vdupq_laneq_f32(a, 3); }

static inline quad q_running_sums(quad a) {
    a = q_add(a, vextq_f32(q_splat(0), a, 3));
    return q_add(a, vextq_f32(q_splat(0), a, 2));
}

static inline int q_count_at_most(quad a, quad limit) {
    return (int)vaddvq_u32(vshrq_n_u32(vcleq_f32(a, limit), 31));
}

static inline void q_transpose(quad *rows) {
    float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
    float32x4x2_t low = vzipq_f32(even.val[0], odd.val[0]), high = vzipq_f32(even.val[1], odd.val[1]);
    rows[0] = low.val[0];
    rows[1] = low.val[1];
    rows[2] = high.val[0];
    rows[3] = high.val[1];
}

static inline quad q_where_at_most(quad a, quad limit, quad value) {
    return vbslq_f32(vcleq_f32(a, limit), value, vdupq_n_f32(0));
}

static inline quad q_masked_bits(quad a, int mask) {
    return vcvtq_f32_s32(vandq_s32(vreinterpretq_s32_f32(a), vdupq_n_s32(mask)));
}

static inline quad q_bits_to_exponent(quad a) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23));
}

#else
#error "guided-topics needs an x86-64 or 64-bit Arm processor"
#endif

static inline float q_sum(quad a) {
    a = q_add(a, q_swap_halves(a));
    return q_first(q_add(a, q_swap_neighbours(a)));
}

static inline float q_largest(quad a) {
    a = q_max(a, q_swap_halves(a));
    return q_first(q_max(a, q_swap_neighbours(a)));
}

#endif
