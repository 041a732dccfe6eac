#include "format/json/keys.h"

#include "base/hash.h"

Lead lead_of(Text text) {
  Lead lead = {.text = text};
  for (size_t i = 0; i < 2 && i * WORD_BYTES < text.length; i++) {
    size_t left = text.length - i * WORD_BYTES;
    lead.words[i] = word_load(text.bytes + i * WORD_BYTES);
    lead.masks[i] = left < WORD_BYTES ? ((Word)1 << 8 * left) - 1 : ~(Word)0;
  }
  return lead;
}

void json_keys_restart(JsonKeys *keys, Arena *arena) {
  keys->arena = arena;
  keys->row = (KeyPath){.kind = SHAPE_ROW};
  keys->object = (KeyPath){.kind = SHAPE_OBJECT};
  buffer_clear(&keys->paths);
  index_free(&keys->index);
}

KeyPath *json_keys_extend(JsonKeys *keys, const KeyPath *path, Text key) {
  uint64_t hash = hash_word((uintptr_t)path, hash_text(key, keys->seed));
  for (Probe probe = index_probe(&keys->index, hash); index_next(&keys->index, &probe);) {
    KeyPath *known = BUFFER_ITEMS(&keys->paths, KeyPath *)[probe.id];
    if (known->parent == path && text_equal(known->key, key))
      return known;
  }
  uint32_t id = (uint32_t)BUFFER_COUNT(&keys->paths, KeyPath *);
  KeyPath *longer = ARENA_NEW(keys->arena, KeyPath, 1);
  if (longer == NULL || !buffer_append(&keys->paths, &longer, sizeof longer) ||
      !index_insert(&keys->index, hash, id))
    return NULL;
  *longer = (KeyPath){.parent = path, .key = key, .count = path->count + 1, .kind = path->kind};
  return longer;
}

static const Shape *shape_of(ShapeKind kind, const Field *fields, uint32_t count, Arena *arena) {
  Shape draft = {.kind = kind, .count = count, .declared = count, .fields = fields};
  return shape_new(arena, &draft);
}

/* Where the run of equal keys ends that starts at `rank`, in the order of the keys. */
static uint32_t end_of_repeats(const Shape *shape, uint32_t rank) {
  Text key = value_as_text(shape->fields[shape->by_key[rank]].key);
  do
    rank++;
  while (rank < shape->count &&
         text_equal(key, value_as_text(shape->fields[shape->by_key[rank]].key)));
  return rank;
}

static bool has_repeats(const Shape *shape) {
  for (uint32_t rank = 0; rank < shape->count; rank++) {
    if (end_of_repeats(shape, rank) > rank + 1)
      return true;
  }
  return false;
}

/* Gives each field the number of the first that has its key. */
static void find_firsts(const Shape *shape, uint32_t *firsts) {
  for (uint32_t rank = 0; rank < shape->count;) {
    uint32_t end = end_of_repeats(shape, rank), first = UINT32_MAX;
    for (uint32_t i = rank; i < end; i++)
      first = shape->by_key[i] < first ? shape->by_key[i] : first;
    for (; rank < end; rank++)
      firsts[shape->by_key[rank]] = first;
  }
}

static const Shape *merge_repeats(KeyPath *path, const Shape *shape, Field *fields, Arena *arena) {
  uint32_t *numbers = ARENA_NEW(arena, uint32_t, shape->count), count = 0;
  if (numbers == NULL)
    return NULL;
  find_firsts(shape, numbers);
  for (uint32_t i = 0; i < shape->count; i++) {
    if (numbers[i] == i) {
      fields[count] = fields[i];
      numbers[i] = count++;
    } else {
      numbers[i] = numbers[numbers[i]];
    }
  }
  path->fields = numbers;
  return shape_of(path->kind, fields, count, arena);
}

static const Shape *make_shape(KeyPath *path, Arena *arena) {
  Field *fields = ARENA_NEW(arena, Field, path->count);
  if (fields == NULL)
    return NULL;
  for (const KeyPath *part = path; part->count > 0; part = part->parent)
    fields[part->count - 1] = (Field){.key = value_text(part->key)};
  const Shape *shape = shape_of(path->kind, fields, path->count, arena);
  return shape != NULL && has_repeats(shape) ? merge_repeats(path, shape, fields, arena) : shape;
}

const Record *json_keys_record(JsonKeys *keys, KeyPath *path, const Value *values) {
  if (path->shape == NULL)
    path->shape = make_shape(path, keys->arena);
  Record *record = path->shape == NULL ? NULL : record_new(keys->arena, path->shape);
  for (uint32_t i = 0; record != NULL && i < path->count; i++)
    record->cells[path->fields == NULL ? i : path->fields[i]] = values[i];
  return record;
}

void json_keys_free(JsonKeys *keys) {
  buffer_free(&keys->paths);
  index_free(&keys->index);
}
