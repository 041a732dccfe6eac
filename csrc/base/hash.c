#include "base/hash.h"

#include <stdalign.h>
#include <uv.h>

#include "base/memory.h"
#include "base/simd.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_new_seed(void) {
  uint64_t seed = uv_hrtime(); /* stays if the system has no randomness to give */
  (void)uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
  return seed;
}

uint64_t hash_text(Text text, uint64_t seed) {
  return XXH3_64bits_withSeed(text.bytes, text.length, seed);
}

struct Hasher {
  XXH3_state_t *state; /* in `room`, as aligned as it must be */
  bool uses_simd;
  char room[sizeof(XXH3_state_t) + alignof(XXH3_state_t)];
};

Hasher *hasher_new(void) {
  Hasher *hasher = memory_zeroed(1, sizeof *hasher);
  if (hasher != NULL) {
    hasher->state = (void *)(hasher->room + -(uintptr_t)hasher->room % alignof(XXH3_state_t));
    hasher->uses_simd = simd_is_usable();
    XXH3_64bits_reset(hasher->state);
  }
  return hasher;
}

void hasher_add(Hasher *hasher, Text text) {
#ifdef __x86_64__
  if (hasher->uses_simd) {
    hash_update_by_avx2(hasher->state, text);
    return;
  }
#endif
  XXH3_64bits_update(hasher->state, text.bytes, text.length);
}

uint64_t hasher_result(const Hasher *hasher) {
  return XXH3_64bits_digest(hasher->state);
}

void hasher_free(Hasher *hasher) {
  memory_free(hasher);
}
