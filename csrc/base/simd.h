/*
 * AVX2 is chosen at run time, so one build serves every machine. Code for it goes under
 * `#if SIMD_HAS_AVX2`, in functions marked SIMD_AVX2, beside a portable twin.
 */
#ifndef WEIR_BASE_SIMD_H
#define WEIR_BASE_SIMD_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#define SIMD_HAS_AVX2 1
#define SIMD_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#else
#define SIMD_HAS_AVX2 0
#endif

/* Whether SIMD_AVX2 functions are to be used. It reads WEIR_SIMD, so ask once, as a run starts. */
static inline bool simd_use_avx2(void) {
#if SIMD_HAS_AVX2
  const char *setting = getenv("WEIR_SIMD");
  return (setting == NULL || strcmp(setting, "0") != 0) && __builtin_cpu_supports("avx2") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("pclmul");
#else
  return false;
#endif
}

#endif
