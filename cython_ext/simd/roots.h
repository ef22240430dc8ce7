/* Square roots of a vector. They are correctly rounded, so every build gives the same bits. */
#ifndef GUIDED_TOPICS_ROOTS_H
#define GUIDED_TOPICS_ROOTS_H

#include "simd.h"

#if defined(__AVX2__)
static inline vec v_root(vec a) { return _mm256_sqrt_ps(a); }
#elif defined(__SSE2__) || defined(_M_X64)
static inline vec v_root(vec a) { return v_join(_mm_sqrt_ps(a.low), _mm_sqrt_ps(a.high)); }
#else
static inline vec v_root(vec a) { return v_join(vsqrtq_f32(a.low), vsqrtq_f32(a.high)); }
#endif

#endif
