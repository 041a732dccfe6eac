/* XXH3's loop once more, for processors with AVX2. It gives the same hashes, from the same state.
 */
#include "base/hash.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

void hash_update_by_avx2(void *state, Text text) {
  XXH3_64bits_update(state, text.bytes, text.length);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
