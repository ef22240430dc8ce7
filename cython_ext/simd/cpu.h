/* Whether both the processor and the operating system can run the AVX2 build. */
#ifndef GUIDED_TOPICS_CPU_H
#define GUIDED_TOPICS_CPU_H

#if defined(_M_X64)
#include <intrin.h>

static inline int cpu_has_avx2(void) {
    int registers[4];
    __cpuid(registers, 1);
    int saves_wide_registers = (registers[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6;
    __cpuidex(registers, 7, 0);
    return saves_wide_registers && (registers[1] >> 5 & 1);
}

#elif defined(__x86_64__)
static inline int cpu_has_avx2(void) { return __builtin_cpu_supports("avx2") != 0; }

#else
static inline int cpu_has_avx2(void) { return 0; }
#endif

#endif
