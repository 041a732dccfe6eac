#include "relation/deferral.h"

#include "relation/packed_scalar.h"

_Static_assert((int)DESK_RECORDS <= (int)BATCH_LANES, "a desk's records make one batch");
_Static_assert((int)PARTITION_HASH_BITS <= (int)KEY_HASH_BITS, "a probe has the bits to split by");

bool deferral_number_file(Deferral *deferral, const char *file, uint32_t *number) {
  *number = 0;
  if (file == NULL)
    return true;
  if (deferral->file_numbers.width == 0)
    deferral->file_numbers = key_table_new(1);
  Value name = value_text(text_of(file));
  if (!key_table_add(&deferral->file_numbers, &(Key){.cells = &name}, selection_all(1), NULL,
                     number))
    return false;
  if ((*number)++ < BUFFER_COUNT(&deferral->files, const char *))
    return true;
  const char *copy = arena_copy(&deferral->arena, file, (size_t)name.length + 1);
  return copy != NULL && buffer_append(&deferral->files, &copy, sizeof copy);
}

const char *deferral_file(const Deferral *deferral, uint32_t number) {
  return number == 0 ? NULL : BUFFER_ITEMS(&deferral->files, const char *)[number - 1];
}

bool deferral_place_problem(Deferral *deferral, const Batch *batch, Lane lane, Problem *problem) {
  uint32_t file = 0;
  if (!deferral_number_file(deferral, batch->origin.file, &file))
    return false;
  problem->file = deferral_file(deferral, file);
  problem->line = batch_line(batch, lane);
  return true;
}

void entry_append(Buffer *bytes, Entry entry) {
  size_t length = entry.prefix.length + entry.item.length;
  char *at = buffer_reserve(bytes, 3 * (size_t)LONGEST_HEAD + length + entry.extra.length);
  if (at == NULL)
    return;
  at = write_number(write_number(write_number(at, entry.file), (uint64_t)entry.line), length);
  at = write_bytes(write_bytes(at, entry.prefix), entry.item);
  bytes->length = (size_t)(write_bytes(at, entry.extra) - bytes->bytes);
}

Entry entry_read(Text bytes) {
  const char *at = bytes.bytes;
  Entry entry = {.file = (uint32_t)take_number(&at)};
  entry.line = (int64_t)take_number(&at);
  entry.item.length = take_number(&at);
  entry.item.bytes = at;
  entry.extra = text_after(bytes, (size_t)(at - bytes.bytes) + entry.item.length);
  return entry;
}

bool deferral_add(Deferral *deferral, const DeferredLane *lane, Problem *problem) {
  size_t start = 0;
  Tape *tape = partitions_begin_record(&deferral->partitions, lane->input, lane->hash,
                                       ++deferral->count, &start);
  if (tape == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < deferral->key_count; i++)
    packer_pack_value(deferral->packer, lane->keys[i].cells[lane->lane], &tape->pending);
  entry_append(&tape->pending, lane->entry);
  return partitions_end_record(&deferral->partitions, tape, start, problem);
}

bool deferral_read(const Deferral *deferral, Desk *desk, int input, Batch *keys, Text *entries) {
  if (!desk_read(desk, input))
    return false;
  Column **columns = batch_new_keys(keys, &desk->arena, deferral->key_count, desk->count);
  for (uint32_t i = 0; columns != NULL && i < desk->count; i++) {
    Text item = sort_record_item(desk->records[i]);
    const char *rest = packer_unpack_cells(deferral->packer, item.bytes, &desk->arena, columns,
                                           deferral->key_count, (Lane)i);
    if (rest == NULL)
      return problem_no_memory(&desk->problem);
    entries[i] = text_after(item, (size_t)(rest - item.bytes));
  }
  return columns != NULL || problem_no_memory(&desk->problem);
}

bool deferral_unpack(const Deferral *deferral, const char *const *results, uint32_t count,
                     Arena *arena, Batch *batch, Text *extras) {
  const char *items[BATCH_LANES];
  uint32_t lines[BATCH_LANES], size = 0;
  const Entry first = entry_read(sort_record_item(results[0]));
  do {
    Entry entry = entry_read(sort_record_item(results[size]));
    if (size > 0 && (entry.file != first.file || (uint64_t)(entry.line - first.line) > UINT32_MAX ||
                     *entry.item.bytes != *first.item.bytes))
      break;
    items[size] = entry.item.bytes;
    lines[size] = (uint32_t)(entry.line - first.line);
    if (extras != NULL)
      extras[size] = entry.extra;
  } while (++size < count);
  if (!packer_unpack_batch(deferral->packer, items, size, arena, batch))
    return false;
  batch->origin = (Origin){deferral_file(deferral, first.file), first.line,
                           arena_copy(arena, lines, batch->size * sizeof *lines)};
  return batch->origin.lines != NULL;
}

void deferral_free(Deferral *deferral) {
  partitions_free(&deferral->partitions);
  key_table_free(&deferral->file_numbers);
  buffer_free(&deferral->files);
  arena_free(&deferral->arena);
}
