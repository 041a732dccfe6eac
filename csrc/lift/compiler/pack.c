#include "lift/compiler/pack.h"

#include "lift/compiler/emit.h"
#include "lift/compiler/merge.h"

static Pack pack_new(Compiler *compiler, uint32_t count) {
  return (Pack){SCRATCH(compiler, Symbol, count), count, symbol_unusable(), 0};
}

Pack pack_of(Compiler *compiler, const Symbol *values, uint32_t count) {
  return pack_after(compiler, values, count, &(Pack){.rest = symbol_unusable()});
}

Pack pack_of_array(Symbol array, unsigned types) {
  array.types = TYPE_ARRAY;
  return (Pack){.rest = array, .rest_types = (Types)(types | TYPE_NIL)};
}

Symbol pack_at(Compiler *compiler, const Pack *pack, uint32_t number) {
  if (number < pack->count)
    return pack->values[number];
  if (!pack_has_rest(pack))
    return symbol_nil();
  Symbol value = EMIT(compiler, OP_NTH, pack->rest, symbol_integer(number - pack->count));
  return symbol_narrowed(value, pack->rest_types | TYPE_NIL);
}

Pack pack_adjust(Compiler *compiler, const Pack *pack, int wanted) {
  if (wanted == ALL_RESULTS)
    return *pack;
  Pack adjusted = pack_new(compiler, (uint32_t)wanted);
  for (uint32_t i = 0; i < adjusted.count; i++)
    adjusted.values[i] = pack_at(compiler, pack, i);
  return adjusted;
}

Pack pack_from(Compiler *compiler, const Pack *pack, uint32_t first) {
  Pack tail = *pack;
  uint32_t skipped = first < pack->count ? first : pack->count;
  tail.values = skipped > 0 ? tail.values + skipped : tail.values;
  tail.count -= skipped;
  if (first > skipped && pack_has_rest(pack))
    tail.rest =
        EMIT(compiler, OP_UNPACK, pack->rest, symbol_integer(first - skipped + 1), symbol_nil());
  return tail;
}

Pack pack_after(Compiler *compiler, const Symbol *values, uint32_t count, const Pack *pack) {
  Pack longer = pack_new(compiler, count + pack->count);
  for (uint32_t i = 0; i < longer.count; i++)
    longer.values[i] = i < count ? values[i] : pack->values[i - count];
  longer.rest = pack->rest;
  longer.rest_types = pack->rest_types;
  return longer;
}

Pack pack_with_rest(Compiler *compiler, const Pack *pack, uint32_t count) {
  if (pack->count == count && pack_has_rest(pack))
    return *pack;
  Pack result = *pack;
  uint32_t moved = pack->count - count;
  Symbol *inputs = SCRATCH(compiler, Symbol, moved + 1);
  for (uint32_t i = 0; i < moved; i++) {
    inputs[i] = pack->values[count + i];
    result.rest_types |= inputs[i].types;
  }
  inputs[moved] = pack_has_rest(pack) ? pack->rest : symbol_nil();
  result.count = count;
  result.rest = emit_op(compiler, (Op){OP_PACK, .count = (uint16_t)(moved + 1)}, inputs);
  return result;
}

void pack_need_count(Compiler *compiler, const Pack *pack, uint32_t least, uint32_t most) {
  int64_t fixed = pack->count;
  if (pack_has_rest(pack) ? fixed < least || most < UINT32_MAX : fixed < least || fixed > most)
    EMIT(compiler, OP_NEED_COUNT, pack_has_rest(pack) ? pack->rest : symbol_nil(),
         symbol_integer(least - fixed), symbol_integer(most - fixed));
}

/* The results are merged as registers, with the rest as the last. */
Pack pack_merge_results(Compiler *compiler, Path *list) {
  Pack merged = {.count = list == NULL ? 0 : list->results.count, .rest = symbol_unusable()};
  bool has_rest = false;
  for (const Path *path = list; path != NULL; path = path->next) {
    has_rest |= pack_has_rest(&path->results) || path->results.count != list->results.count;
    merged.count = path->results.count < merged.count ? path->results.count : merged.count;
  }
  uint32_t base = list == NULL ? 0 : list->register_count;
  for (Path *path = list; path != NULL; path = path->next) {
    compiler->path = path;
    Pack results =
        has_rest ? pack_with_rest(compiler, &path->results, merged.count) : path->results;
    path_resize(compiler, path, base + merged.count + 1);
    for (uint32_t i = 0; i <= merged.count; i++)
      path->registers[base + i] = i < merged.count ? results.values[i] : results.rest;
    merged.rest_types |= results.rest_types;
  }
  merge_paths(compiler, list);
  if (compiler->path == NULL)
    return merged;
  merged.values = pack_of(compiler, compiler->path->registers + base, merged.count).values;
  merged.rest = compiler->path->registers[base + merged.count];
  path_resize(compiler, compiler->path, base);
  return merged;
}
