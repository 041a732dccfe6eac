#include "base/hash.h"

#include <uv.h>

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
