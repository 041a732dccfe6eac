#include "lift/lookup.h"

#include "batch/compare.h"

typedef struct Entry {
  Value key, value;
} Entry;

bool lookup_add(Lookup *lookup, Value key, Value value) {
  uint32_t id = (uint32_t)BUFFER_COUNT(&lookup->entries, Entry);
  return buffer_append(&lookup->entries, &(Entry){key, value}, sizeof(Entry)) &&
         index_insert(&lookup->index, value_hash(key, lookup->seed), id);
}

Value lookup_get(const Lookup *lookup, Value key) {
  const Entry *entries = BUFFER_ITEMS(&lookup->entries, const Entry);
  for (Probe probe = index_probe(&lookup->index, value_hash(key, lookup->seed));
       key.type != VALUE_NIL && index_next(&lookup->index, &probe);) {
    if (value_equal(entries[probe.id].key, key))
      return entries[probe.id].value;
  }
  return value_nil();
}

void lookup_free(Lookup *lookup) {
  buffer_free(&lookup->entries);
  index_free(&lookup->index);
}
