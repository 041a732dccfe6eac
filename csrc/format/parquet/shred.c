#include "format/parquet/shred.h"

#include "base/utf8.h"

enum { LONGEST_VALUE = 128 << 20 }; /* its page can still be read back */

static void store_float(const Branch *leaf, double real, char *stored) {
  union {
    float real;
    uint32_t bits;
  } single = {leaf->width == sizeof(float) ? (float)real : 0};
  union {
    double real;
    Word bits;
  } twice = {real};
  word_store(stored, leaf->width == sizeof(float) ? single.bits : twice.bits);
}

static bool add_value(const Shredding *shredding, const Branch *leaf, Gathered *gathered,
                      Value value) {
  char room[sizeof(Int128)];
  Text stored = {room, leaf->width};
  Raw raw;
  if (!column_write(leaf->type, value, &raw, shredding->arena, shredding->problem))
    return false;
  if (leaf->type->kind == COLUMN_FLOAT) {
    store_float(leaf, raw.real, room);
  } else if (leaf->physical < PHYSICAL_BYTES) {
    word_store(room, leaf->type->kind == COLUMN_DECIMAL ? (Word)raw.units : (Word)raw.integer);
  } else if (leaf->type->kind == COLUMN_DECIMAL) {
    word_store(room, __builtin_bswap64((Word)(raw.units >> 64)));
    word_store(room + WORD_BYTES, __builtin_bswap64((Word)raw.units));
  } else {
    stored = raw.bytes;
  }
  if (stored.length > LONGEST_VALUE || gathered->bytes.length > INT32_MAX)
    return problem_set(shredding->problem, PROBLEM_LIMIT,
                       "a value is longer than %d MiB, or its row than 2 GiB", LONGEST_VALUE >> 20);
  uint32_t end = (uint32_t)(gathered->bytes.length + stored.length);
  return (buffer_append(&gathered->bytes, stored.bytes, stored.length) &&
          (leaf->width > 0 || buffer_append(&gathered->ends, &end, sizeof end))) ||
         problem_no_memory(shredding->problem);
}

/* Gives each leaf of a branch one level. */
static bool add_levels(const Shredding *shredding, const Branch *branch, int definition,
                       int repetition) {
  for (uint32_t i = 0; i < branch->leaf_count; i++) {
    ChunkWriter *chunk = &shredding->chunks[branch->first_leaf + i];
    if (!buffer_append_byte(&chunk->gathered.definitions, (char)definition) ||
        (chunk->leaf->repetition > 0 &&
         !buffer_append_byte(&chunk->gathered.repetitions, (char)repetition)))
      return problem_no_memory(shredding->problem);
  }
  return true;
}

static bool shred(const Shredding *shredding, const Branch *branch, Value value, int repetition) {
  ColumnType *type = branch->type;
  Value elements = value_nil();
  if (!column_prepare(type, &value, shredding->arena, shredding->problem))
    return false;
  if (value_is_missing(value))
    return add_levels(shredding, branch, branch->definition - 1, repetition);
  if (!column_is_nested(type))
    return add_value(shredding, branch, &shredding->chunks[branch->first_leaf].gathered, value) &&
           add_levels(shredding, branch, branch->definition, repetition);
  if (!column_elements(type, value, &elements, shredding->arena, shredding->problem))
    return false;
  for (uint32_t i = 0; i < elements.length; i++) {
    if (!shred(shredding, &branch->children[i % type->count], elements.as.items[i],
               i < type->count ? repetition : branch->repetition))
      return false;
  }
  return elements.length > 0 || add_levels(shredding, branch, branch->definition, repetition);
}

/* The usual columns. These take the cells at the front that need no thought, and say how many. */

static uint32_t add_words(Gathered *gathered, ValueType usual, const Value *cells,
                          Selection lanes) {
  char *levels = buffer_reserve(&gathered->definitions, lanes.count);
  char *room = buffer_reserve(&gathered->bytes, (size_t)lanes.count * WORD_BYTES), *at = room;
  uint32_t count = 0;
  for (; levels != NULL && room != NULL && count < lanes.count; count++) {
    const Value *cell = &cells[lanes.lanes[count]];
    if (cell->type != usual && !value_is_missing(*cell))
      break;
    levels[count] = (char)(cell->type == usual);
    word_store(at, (Word)cell->as.integer);
    at += cell->type == usual ? WORD_BYTES : 0;
  }
  gathered->definitions.length += count;
  gathered->bytes.length += (size_t)(at - room);
  return count;
}

/* Copies the two ends of text of up to twice that width, and returns their bits together. */
static ALWAYS_INLINE Word copy_ends(char *to, Text text, size_t width) {
  size_t last = text.length - width;
  Word bits = text_load(text.bytes, width) | text_load(text.bytes + last, width);
  memcpy(to, text.bytes, width);
  memcpy(to + last, text.bytes + last, width);
  return bits;
}

/* Says whether it is all ASCII. */
static ALWAYS_INLINE bool copy_text(char *to, Text text) {
  Word bits = 0;
  for (; text.length > 2 * WORD_BYTES; to += WORD_BYTES, text = text_after(text, WORD_BYTES))
    bits |= copy_ends(to, (Text){text.bytes, WORD_BYTES}, WORD_BYTES);
  if (text.length >= 8)
    bits |= copy_ends(to, text, 8);
  else if (text.length >= 4)
    bits |= copy_ends(to, text, 4);
  else if (text.length > 0)
    bits |= text.length >= 2 ? copy_ends(to, text, 2) : copy_ends(to, text, 1);
  return (bits & WORD_OF(0x80)) == 0;
}

static uint32_t add_texts(Gathered *gathered, const Value *cells, Selection lanes) {
  char *levels = buffer_reserve(&gathered->definitions, lanes.count);
  uint32_t *ends = (uint32_t *)(void *)buffer_reserve(&gathered->ends, lanes.count * sizeof *ends);
  uint32_t count = 0, present = 0;
  Buffer bytes = gathered->bytes;
  for (; levels != NULL && ends != NULL && count < lanes.count; count++) {
    const Value *cell = &cells[lanes.lanes[count]];
    levels[count] = (char)(cell->type == VALUE_TEXT);
    if (value_is_missing(*cell))
      continue;
    if (cell->type != VALUE_TEXT || cell->length > LONGEST_VALUE || bytes.length > INT32_MAX ||
        cell->length >= bytes.capacity - bytes.length)
      break;
    if (!copy_text(bytes.bytes + bytes.length, value_as_text(*cell)) &&
        utf8_valid_prefix(cell->as.bytes, cell->length) < cell->length)
      break;
    bytes.length += cell->length;
    ends[present++] = (uint32_t)bytes.length;
  }
  gathered->definitions.length += count;
  gathered->bytes.length = bytes.length;
  gathered->ends.length += present * sizeof *ends;
  return count;
}

static uint32_t add_usual(Gathered *gathered, const ColumnType *type, const Value *cells,
                          Selection lanes) {
  if (type->kind == COLUMN_TEXT)
    return add_texts(gathered, cells, lanes);
  if (type->size != 64 || type->is_unsigned ||
      (type->kind != COLUMN_INTEGER && type->kind != COLUMN_FLOAT))
    return 0;
  return add_words(gathered, type->kind == COLUMN_FLOAT ? VALUE_FLOAT : VALUE_INTEGER, cells,
                   lanes);
}

uint32_t shred_column(const Shredding *shredding, const Branch *column, const Value *cells,
                      Selection lanes) {
  Gathered *gathered = &shredding->chunks[column->first_leaf].gathered;
  Selection rest = lanes;
  while (rest.count > 0) {
    selection_take(&rest, cells != NULL ? add_usual(gathered, column->type, cells, rest) : 0);
    if (rest.count > 0 &&
        !shred(shredding, column, cells != NULL ? cells[*rest.lanes] : value_nil(), 0))
      break;
    selection_take(&rest, 1);
  }
  return lanes.count - rest.count;
}
