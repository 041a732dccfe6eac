/*
 * Vector code for two kinds of processor: AVX2, which is chosen at run time so that one build
 * serves every x86-64 machine, and NEON, which every 64-bit ARM has. It is written once, on
 * base/simd_vector.h, under `#if SIMD_IS_BUILT`, in functions marked SIMD, beside a portable twin.
 */
#ifndef WEIR_BASE_SIMD_H
#define WEIR_BASE_SIMD_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#define SIMD_IS_BUILT 1
#define SIMD __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#elif defined(__aarch64__) && defined(__ARM_NEON) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define SIMD_IS_BUILT 1
#define SIMD
#else
#define SIMD_IS_BUILT 0
#endif

/* Whether SIMD functions are to be used. It reads WEIR_SIMD, so ask once, as a run starts. */
static inline bool simd_is_usable(void) {
  const char *setting = getenv("WEIR_SIMD");
  if (setting != NULL && strcmp(setting, "0") == 0)
    return false;
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") &&
         __builtin_cpu_supports("pclmul");
#else
  return SIMD_IS_BUILT;
#endif
}

#endif
