/*
 * Open addressing with linear probing, at most half full. Unlike in base/index.h, a slot has room
 * for the usual key itself, an integer or text of up to eight bytes, so finding one touches one
 * cache line. Any other tuple leaves its hash there, and is compared with the stored copy.
 *
 * A batch takes two passes. The first hashes every lane and prefetches its slot, so that in a large
 * table the second waits for many lines at once.
 */
#include "relation/key_table.h"

#include "base/hash.h"
#include "base/memory.h"
#include "batch/compare.h"

/* What a slot's word holds. Short text has the kind KIND_TEXT plus its length. */
enum { KIND_FREE, KIND_HASH, KIND_INTEGER, KIND_TEXT };

enum { FIRST_SLOTS = 64, SLOTS_IN_CACHE = 1 << 11 };

struct KeySlot {
  uint64_t word;
  uint32_t kind;
  uint32_t id; /* while a lane is looked for, its hash */
};

KeyTable key_table_new(uint32_t width) {
  return (KeyTable){.width = width, .seed = hash_new_seed()};
}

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

static KeySlot encode_unusual(const Value *key, uint64_t seed) {
  Value plain = value_as_key(*key);
  if (plain.type == VALUE_INTEGER)
    return (KeySlot){.word = (uint64_t)plain.as.integer, .kind = KIND_INTEGER};
  return (KeySlot){.word = value_hash(plain, seed), .kind = KIND_HASH};
}

static inline KeySlot encode(const Value *key, uint64_t seed) {
  if (key->type == VALUE_TEXT && key->length <= sizeof(uint64_t))
    return (KeySlot){.word = pack_text(key->as.bytes, key->length),
                     .kind = KIND_TEXT + key->length};
  if (key->type == VALUE_INTEGER)
    return (KeySlot){.word = (uint64_t)key->as.integer, .kind = KIND_INTEGER};
  return encode_unusual(key, seed);
}

static inline uint64_t hash_slot(KeySlot slot, uint64_t seed) {
  return hash_word(slot.word, hash_seed_for(slot.kind, seed));
}

static KeySlot encode_tuple(const KeyTable *table, const Key *keys, Lane lane) {
  uint64_t hash = table->seed;
  for (uint32_t i = 0; i < table->width; i++)
    hash = hash_slot(encode(&keys[i].cells[lane], table->seed), hash);
  return (KeySlot){.word = hash, .kind = KIND_HASH};
}

static void encode_lanes(const KeyTable *table, const Key *keys, Selection selection,
                         KeySlot *restrict wanted) {
  const bool is_single = table->width == 1;
  const Value *only = is_single ? keys[0].cells : NULL;
  for (uint32_t i = 0; i < selection.count; i++) {
    Lane lane = selection.lanes[i];
    KeySlot slot = is_single ? encode(&only[lane], table->seed) : encode_tuple(table, keys, lane);
    slot.id = (uint32_t)hash_slot(slot, table->seed);
    wanted[i] = slot;
    if (table->mask >= SLOTS_IN_CACHE)
      __builtin_prefetch(&table->slots[slot.id & table->mask]);
  }
}

static bool tuple_equal(const KeyTable *table, uint32_t id, const Key *keys, Lane lane) {
  for (uint32_t i = 0; i < table->width; i++) {
    Value known = key_table_get(table, id, i), key = keys[i].cells[lane];
    if (known.type == VALUE_TEXT && key.type == VALUE_TEXT
            ? !text_equal(value_as_text(known), value_as_text(key))
            : !value_equal(known, key))
      return false;
  }
  return true;
}

/* The lane's slot, or the free one where it belongs. */
static inline KeySlot *probe(const KeyTable *table, KeySlot wanted, const Key *keys, Lane lane) {
  for (size_t at = wanted.id;; at++) {
    KeySlot *slot = &table->slots[at & table->mask];
    if (slot->word == wanted.word && slot->kind == wanted.kind &&
        (wanted.kind != KIND_HASH || tuple_equal(table, slot->id, keys, lane)))
      return slot;
    if (slot->kind == KIND_FREE)
      return slot;
  }
}

static size_t slot_count(const KeyTable *table) {
  return table->slots == NULL ? 0 : table->mask + 1;
}

static bool grow(KeyTable *table) {
  size_t old_count = slot_count(table), count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
  KeySlot *slots = count > UINT32_MAX ? NULL : memory_zeroed(count, sizeof *slots);
  if (slots == NULL)
    return false;
  for (size_t i = 0; i < old_count; i++) {
    if (table->slots[i].kind == KIND_FREE)
      continue;
    size_t at = hash_slot(table->slots[i], table->seed) & (count - 1);
    while (slots[at].kind != KIND_FREE)
      at = (at + 1) & (count - 1);
    slots[at] = table->slots[i];
  }
  memory_free(table->slots);
  table->slots = slots;
  table->mask = count - 1;
  return true;
}

static bool store_tuple(KeyTable *table, const Key *keys, Lane lane) {
  Value *tuple = (Value *)(void *)buffer_reserve(&table->tuples, table->width * sizeof(Value));
  if (tuple == NULL)
    return false;
  for (uint32_t i = 0; i < table->width; i++) {
    Value key = keys[i].cells[lane];
    if (!shape_set_copy_value(&table->shapes, &key, &table->arena))
      return false;
    holder_keep(table->holder, key);
    tuple[i] = key.type == VALUE_NIL ? value_null() : key;
  }
  table->tuples.length += table->width * sizeof(Value);
  return true;
}

static bool insert(KeyTable *table, KeySlot *slot, KeySlot wanted, const Key *keys, Lane lane) {
  if (2 * (size_t)table->count >= slot_count(table)) {
    if (!grow(table))
      return false;
    slot = probe(table, wanted, keys, lane);
  }
  if (!store_tuple(table, keys, lane))
    return false;
  *slot = (KeySlot){wanted.word, wanted.kind, table->count++};
  return true;
}

bool key_table_add(KeyTable *table, const Key *keys, Selection selection, uint32_t *ids) {
  KeySlot wanted[BATCH_LANES];
  if (table->slots == NULL && !grow(table))
    return false;
  encode_lanes(table, keys, selection, wanted);
  for (uint32_t i = 0; i < selection.count; i++) {
    KeySlot *slot = probe(table, wanted[i], keys, selection.lanes[i]);
    if (slot->kind != KIND_FREE)
      ids[i] = slot->id;
    else if (insert(table, slot, wanted[i], keys, selection.lanes[i]))
      ids[i] = table->count - 1;
    else
      return false;
  }
  return true;
}

void key_table_find(const KeyTable *table, const Key *keys, Selection selection, uint32_t *ids) {
  KeySlot wanted[BATCH_LANES];
  encode_lanes(table, keys, selection, wanted);
  for (uint32_t i = 0; i < selection.count; i++) {
    const KeySlot *slot =
        table->slots == NULL ? NULL : probe(table, wanted[i], keys, selection.lanes[i]);
    ids[i] = slot == NULL || slot->kind == KIND_FREE ? KEY_TABLE_ABSENT : slot->id;
  }
}

size_t key_table_size(const KeyTable *table) {
  return slot_count(table) * sizeof(KeySlot) + table->tuples.length + table->arena.held +
         shape_set_size(&table->shapes);
}

void key_table_free(KeyTable *table) {
  memory_free(table->slots);
  buffer_free(&table->tuples);
  arena_free(&table->arena);
  shape_set_free(&table->shapes);
  *table = (KeyTable){.width = table->width, .seed = table->seed, .holder = table->holder};
}
