/* Lists of arguments or results, of which the number may differ from lane to lane. */
#ifndef WEIR_LIFT_COMPILER_PACK_H
#define WEIR_LIFT_COMPILER_PACK_H

#include "lift/compiler/path.h"

enum { ALL_RESULTS = -1 };

/* Copies the symbols. */
Pack pack_of(Compiler *compiler, const Symbol *values, uint32_t count);

static inline Pack pack_of_one(Compiler *compiler, Symbol value) {
  return pack_of(compiler, &value, 1);
}

/* The values of an array that an operation gave, which have these types. */
Pack pack_of_array(Symbol array, unsigned types);

static inline bool pack_has_rest(const Pack *pack) {
  return pack->rest.types != 0;
}

/* Counts from 0, and gives nil past the end. */
Symbol pack_at(Compiler *compiler, const Pack *pack, uint32_t number);

/* Just `wanted` values, unless that is ALL_RESULTS. */
Pack pack_adjust(Compiler *compiler, const Pack *pack, int wanted);

/* The values from `first` on. */
Pack pack_from(Compiler *compiler, const Pack *pack, uint32_t first);

/* Some values, and then those of a pack. */
Pack pack_after(Compiler *compiler, const Symbol *values, uint32_t count, const Pack *pack);

/* The same values, with all but the first `count` in the rest. */
Pack pack_with_rest(Compiler *compiler, const Pack *pack, uint32_t count);

/* Lets the lanes exit that have fewer values, or more. */
void pack_need_count(Compiler *compiler, const Pack *pack, uint32_t least, uint32_t most);

/* Merges a list of paths, and gives their results. */
Pack pack_merge_results(Compiler *compiler, Path *list);

#endif
