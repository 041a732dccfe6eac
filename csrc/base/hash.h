/* Seeded hashing. Each table of users' keys takes a fresh seed, so none can be chosen to clash. */
#ifndef WEIR_BASE_HASH_H
#define WEIR_BASE_HASH_H

#include <stdint.h>

#include "base/compiler.h"
#include "base/text.h"

uint64_t hash_new_seed(void);

uint64_t hash_text(Text text, uint64_t seed);

/* The same with no seed, of text that comes in parts. A new one is NULL without memory. */
typedef struct Hasher Hasher;

Hasher *hasher_new(void);
void hasher_add(Hasher *hasher, Text text);
uint64_t hasher_result(const Hasher *hasher);
void hasher_free(Hasher *hasher);

/* hash_avx2.c, on x86-64 */
void hash_update_by_avx2(void *state, Text text);

/* Both halves of a wide product, folded: every bit of the word reaches every bit of the hash. */
static inline uint64_t hash_word(uint64_t word, uint64_t seed) {
  Uint128 product = (Uint128)(word ^ seed) * 0x9E3779B97F4A7C15U;
  product = (Uint128)((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xD6E8FEB86659FD93U;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A seed for each kind of word, so that words of two kinds cannot be chosen to match. */
static inline uint64_t hash_seed_for(uint64_t kind, uint64_t seed) {
  return seed * (2 * kind + 1);
}

#endif
