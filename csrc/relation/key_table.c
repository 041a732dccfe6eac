/*
 * Open addressing with linear probing. Unlike in base/index.h, a slot has room for the usual key
 * itself, an integer or text of up to eight bytes, so finding one touches one cache line. Any other
 * tuple leaves its hash there, and the place of its packed copy.
 *
 * A batch takes several passes: one hashes every lane, and in a large table others prefetch the
 * slots and the tuples, so that the last waits for many lines at once.
 */
#include "relation/key_table.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/pages.h"
#include "batch/compare.h"
#include "relation/packed_scalar.h"

/* What a word holds. Short text has the kind KIND_TEXT plus its length. */
enum { KIND_FREE, KIND_HASH, KIND_INTEGER, KIND_TEXT };

/* With this bit, the rest of a kind is a hash, and a slot's word is where the tuple starts. */
#define KIND_TUPLE ((uint32_t)1 << KEY_HASH_BITS)

enum { FIRST_SLOTS = 64, SLOTS_IN_CACHE = 1 << 14, PREFETCH_DISTANCE = 48, USUAL_TUPLE = 16 };

struct KeySlot {
  uint64_t word;
  uint32_t kind, id;
};

KeyTable key_table_new(uint32_t width) {
  return (KeyTable){.width = width, .seed = hash_new_seed()};
}

/* Hashing */

/* Differs for different texts of one length, and reads no byte outside them. */
static inline uint64_t pack_text(const char *text, uint32_t length) {
  const unsigned char *bytes = (const unsigned char *)text;
  if (length < sizeof(uint32_t))
    return length == 0 ? 0 : bytes[0] | bytes[length / 2] << 8 | bytes[length - 1] << 16;
  uint32_t front = 0, back = 0;
  memcpy(&front, bytes, sizeof front);
  memcpy(&back, bytes + length - sizeof back, sizeof back);
  return (uint64_t)back << 32 | front;
}

static KeyProbe encode_unusual(const Value *key, uint64_t seed) {
  Value plain = value_as_key(*key);
  if (plain.type == VALUE_INTEGER)
    return (KeyProbe){.word = (uint64_t)plain.as.integer, .kind = KIND_INTEGER};
  return (KeyProbe){.word = value_hash(plain, seed), .kind = KIND_HASH};
}

static inline KeyProbe encode(const Value *key, uint64_t seed) {
  if (key->type == VALUE_TEXT && key->length <= sizeof(uint64_t))
    return (KeyProbe){.word = pack_text(key->as.bytes, key->length),
                      .kind = KIND_TEXT + key->length};
  if (key->type == VALUE_TEXT)
    return (KeyProbe){.word = hash_text(value_as_text(*key), seed), .kind = KIND_HASH};
  if (key->type == VALUE_INTEGER)
    return (KeyProbe){.word = (uint64_t)key->as.integer, .kind = KIND_INTEGER};
  return encode_unusual(key, seed);
}

static inline uint64_t mix(uint64_t word, uint32_t kind, uint64_t seed) {
  return hash_word(word, hash_seed_for(kind, seed));
}

static inline KeyProbe probe_of_tuple(uint64_t hash) {
  return (KeyProbe){.kind = (uint32_t)hash | KIND_TUPLE, .hash = (uint32_t)hash & ~KIND_TUPLE};
}

static inline uint32_t hash_of_slot(KeySlot slot, uint64_t seed) {
  return (slot.kind >= KIND_TUPLE ? slot.kind : (uint32_t)mix(slot.word, slot.kind, seed)) &
         ~KIND_TUPLE;
}

void key_table_hash(const KeyTable *table, const Key *keys, Selection selection,
                    KeyProbe *restrict probes) {
  const uint64_t seed = table->seed;
  if (table->width == 1) {
    for (uint32_t i = 0; i < selection.count; i++) {
      KeyProbe probe = encode(&keys->cells[selection.lanes[i]], seed);
      probe.hash = (uint32_t)mix(probe.word, probe.kind, seed) & ~KIND_TUPLE;
      probes[i] = probe.kind == KIND_HASH ? probe_of_tuple(probe.hash) : probe;
    }
    return;
  }
  for (uint32_t i = 0; i < selection.count; i++)
    probes[i].word = seed;
  for (uint32_t number = 0; number < table->width; number++) {
    for (uint32_t i = 0; i < selection.count; i++) {
      KeyProbe part = encode(&keys[number].cells[selection.lanes[i]], seed);
      probes[i].word = mix(part.word, part.kind, probes[i].word);
    }
  }
  for (uint32_t i = 0; i < selection.count; i++)
    probes[i] = probe_of_tuple(probes[i].word);
}

/*
 * Tuples. A table or an opaque value is kept as the Value itself, after TAG_ARRAY. A packed row is
 * TAG_RECORD, the number of its shape, and its cells.
 */

static inline const char *take_key(const char *at, Value *key) {
  if (!packed_is_table(at))
    return take_scalar(at, key);
  memcpy(key, at + 1, sizeof *key);
  return at + 1 + sizeof *key;
}

/* The room that a key takes as a packed row, or 0 if it is not to be one. */
static size_t room_as_row(const KeyTable *table, Value key) {
  if (!table->packs_rows || key.type != VALUE_RECORD)
    return 0;
  size_t room = 0;
  for (uint32_t i = 0; i < key.as.record->shape->count; i++) {
    Value cell = key.as.record->cells[i];
    if (cell.type == VALUE_NIL || cell.type > VALUE_TEXT)
      return 0;
    room += scalar_room(cell);
  }
  return room;
}

/* Returns the place after it; NULL without memory. */
static char *write_row(KeyTable *table, char *at, const Record *row) {
  uint32_t number = shape_set_add(&table->shapes, row->shape);
  *at++ = TAG_RECORD;
  at = write_number(at, number);
  for (uint32_t i = 0; i < row->shape->count; i++)
    at = write_scalar(at, row->cells[i]);
  return number != SHAPE_SET_ABSENT ? at : NULL;
}

static bool store_tuple(KeyTable *table, const Key *keys, Lane lane) {
  size_t start = table->tuples.length, room = 0;
  for (uint32_t i = 0; i < table->width; i++)
    room +=
        sizeof(Value) + scalar_room(keys[i].cells[lane]) + room_as_row(table, keys[i].cells[lane]);
  char *at = buffer_reserve(&table->tuples, room);
  for (uint32_t i = 0; at != NULL && i < table->width; i++) {
    Value key = keys[i].cells[lane];
    if (key.type < VALUE_ARRAY) {
      at = write_scalar(at, key.type == VALUE_NIL ? value_null() : key);
      continue;
    }
    if (room_as_row(table, key) > 0) {
      at = write_row(table, at, key.as.record);
      continue;
    }
    if (!shape_set_copy_value(&table->shapes, &key, &table->arena))
      return false;
    holder_keep(table->holder, key);
    *at++ = TAG_ARRAY;
    at = (char *)memcpy(at, &key, sizeof key) + sizeof key;
  }
  if (at == NULL || !buffer_append(&table->starts, &start, sizeof start))
    return false;
  table->tuples.length = (size_t)(at - table->tuples.bytes);
  return true;
}

/* These two return the place after a stored key if it equals this one, and else NULL. */

static const char *pass_row(const KeyTable *table, const char *at, const Record *key) {
  const Shape *shape = shape_set_get(&table->shapes, (uint32_t)take_number(&at));
  bool is_alike = shape_equal(shape, key->shape);
  uint32_t present = 0;
  for (uint32_t i = 0; i < key->shape->count; i++)
    present += key->cells[i].type != VALUE_NIL;
  for (uint32_t i = 0; i < shape->count; i++) {
    Value known;
    int field = is_alike ? (int)i : shape_find_exact(key->shape, shape->fields[i].key);
    at = take_scalar(at, &known);
    if (field < 0 || key->cells[field].type == VALUE_NIL || !value_equal(known, key->cells[field]))
      return NULL;
  }
  return present == shape->count ? at : NULL;
}

static const char *pass_unusual(const KeyTable *table, const char *at, Value key) {
  if (*at == TAG_RECORD)
    return key.type == VALUE_RECORD ? pass_row(table, at + 1, key.as.record) : NULL;
  Value known;
  at = take_key(at, &known);
  return value_equal(known, key) ? at : NULL;
}

static ALWAYS_INLINE bool tuple_equal(const KeyTable *table, size_t start, const Key *keys,
                                      Lane lane) {
  const char *at = table->tuples.bytes + start;
  for (uint32_t i = 0; i < table->width; i++) {
    const Value *key = &keys[i].cells[lane];
    size_t tag = (unsigned char)*at;
    if (key->type == VALUE_TEXT && tag == (size_t)key->length + TAG_SHORT_TEXT) {
      if (!text_of_same_length_equal((Text){at + 1, key->length}, value_as_text(*key)))
        return false;
      at += 1 + key->length;
    } else if (key->type == VALUE_INTEGER && tag == TAG_INTEGER) {
      Value known;
      at = take_scalar(at, &known);
      if (known.as.integer != key->as.integer)
        return false;
    } else if ((at = pass_unusual(table, at, *key)) == NULL) {
      return false;
    }
  }
  return true;
}

static const char *tuple_of(const KeyTable *table, uint32_t id) {
  return table->tuples.bytes + BUFFER_ITEMS(&table->starts, size_t)[id];
}

void key_table_get(const KeyTable *table, uint32_t id, Column *const *columns, Lane lane) {
  const char *at = table->width > 0 ? tuple_of(table, id) : NULL;
  for (uint32_t i = 0; i < table->width; i++)
    at = take_key(at, &columns[i]->cells[lane]);
}

Value key_table_only(const KeyTable *table, uint32_t id) {
  Value key;
  take_key(tuple_of(table, id), &key);
  return key;
}

/* Slots */

/* The lane's slot, or the free one where it belongs. */
static ALWAYS_INLINE KeySlot *search(const KeyTable *table, KeyProbe probe, const Key *keys,
                                     Lane lane) {
  for (size_t at = probe.hash;; at++) {
    KeySlot *slot = &table->slots[at & table->mask];
    if (slot->kind == probe.kind &&
        (probe.kind < KIND_TUPLE ? slot->word == probe.word
                                 : tuple_equal(table, slot->word, keys, lane)))
      return slot;
    if (slot->kind == KIND_FREE)
      return slot;
  }
}

static void prefetch_tuple(const KeyTable *table, KeyProbe probe) {
  for (size_t at = probe.hash; table->slots[at & table->mask].kind != KIND_FREE; at++) {
    if (table->slots[at & table->mask].kind == probe.kind) {
      const char *tuple = table->tuples.bytes + table->slots[at & table->mask].word;
      __builtin_prefetch(tuple);
      __builtin_prefetch(tuple + USUAL_TUPLE);
      return;
    }
  }
}

static void prefetch(const KeyTable *table, const KeyProbe *probes, uint32_t count) {
  for (uint32_t i = 0; table->mask >= SLOTS_IN_CACHE && i < count + PREFETCH_DISTANCE; i++) {
    if (i < count) {
      __builtin_prefetch(&table->slots[probes[i].hash & table->mask]);
      __builtin_prefetch(&table->slots[(probes[i].hash + 2) & table->mask]);
    }
    if (i >= PREFETCH_DISTANCE && probes[i - PREFETCH_DISTANCE].kind >= KIND_TUPLE)
      prefetch_tuple(table, probes[i - PREFETCH_DISTANCE]);
  }
}

static size_t slot_count(const KeyTable *table) {
  return table->slots == NULL ? 0 : table->mask + 1;
}

/* A small table is kept sparse, so that searches are short, and a large one dense. */
static bool is_full(const KeyTable *table) {
  size_t quarters = table->mask < SLOTS_IN_CACHE ? 1 : 3;
  return 4 * (size_t)table->count >= quarters * slot_count(table);
}

static KeySlot *free_slot(KeySlot *slots, size_t mask, size_t at) {
  while (slots[at & mask].kind != KIND_FREE)
    at++;
  return &slots[at & mask];
}

static bool grow(KeyTable *table) {
  size_t old_count = slot_count(table), count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
  KeySlot *slots = count > KIND_TUPLE ? NULL : memory_zeroed(count, sizeof *slots);
  if (slots == NULL)
    return false;
  pages_prefer_huge(slots, count * sizeof *slots);
  for (size_t i = 0; i < old_count; i++) {
    KeySlot slot = table->slots[i];
    if (slot.kind != KIND_FREE)
      *free_slot(slots, count - 1, hash_of_slot(slot, table->seed)) = slot;
  }
  memory_free(table->slots);
  table->slots = slots;
  table->mask = count - 1;
  return true;
}

static bool insert(KeyTable *table, KeySlot *slot, KeyProbe probe, const Key *keys, Lane lane) {
  if (is_full(table)) {
    if (!grow(table))
      return false;
    slot = free_slot(table->slots, table->mask, probe.hash);
  }
  size_t start = table->tuples.length;
  if (!store_tuple(table, keys, lane))
    return false;
  *slot = (KeySlot){probe.kind < KIND_TUPLE ? probe.word : start, probe.kind, table->count++};
  return true;
}

bool key_table_add(KeyTable *table, const Key *keys, Selection selection, const KeyProbe *probes,
                   uint32_t *ids) {
  KeyProbe own[BATCH_LANES];
  if (table->slots == NULL && !grow(table))
    return false;
  probes = key_table_probes(table, keys, selection, probes, own);
  prefetch(table, probes, selection.count);
  for (uint32_t i = 0; i < selection.count; i++) {
    KeySlot *slot = search(table, probes[i], keys, selection.lanes[i]);
    if (slot->kind != KIND_FREE)
      ids[i] = slot->id;
    else if (insert(table, slot, probes[i], keys, selection.lanes[i]))
      ids[i] = table->count - 1;
    else
      return false;
  }
  return true;
}

void key_table_find(const KeyTable *table, const Key *keys, Selection selection,
                    const KeyProbe *probes, uint32_t *ids) {
  KeyProbe own[BATCH_LANES];
  probes = key_table_probes(table, keys, selection, probes, own);
  prefetch(table, probes, selection.count);
  for (uint32_t i = 0; i < selection.count; i++) {
    const KeySlot *slot =
        table->slots == NULL ? NULL : search(table, probes[i], keys, selection.lanes[i]);
    ids[i] = slot == NULL || slot->kind == KIND_FREE ? KEY_TABLE_ABSENT : slot->id;
  }
}

size_t key_table_size(const KeyTable *table) {
  return slot_count(table) * sizeof(KeySlot) + table->tuples.length + table->starts.length +
         table->arena.held + shape_set_size(&table->shapes);
}

void key_table_free(KeyTable *table) {
  memory_free(table->slots);
  table->slots = NULL;
  table->mask = table->count = 0;
  buffer_free(&table->tuples);
  buffer_free(&table->starts);
  arena_free(&table->arena);
  shape_set_free(&table->shapes);
}
