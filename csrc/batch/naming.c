#include "batch/naming.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/index.h"

/* The names given so far, and for each the last number that a repeat of it was given. */
typedef struct Naming {
  Field *fields;
  uint32_t *repeats;
  Index index;
  uint64_t seed;
} Naming;

static int find_name(const Naming *naming, Text name) {
  for (Probe probe = index_probe(&naming->index, hash_text(name, naming->seed));
       index_next(&naming->index, &probe);) {
    if (text_equal(value_as_text(naming->fields[probe.id].key), name))
      return (int)probe.id;
  }
  return -1;
}

static bool add_name(Naming *naming, uint32_t field, Text name) {
  naming->fields[field].key = value_text(name);
  naming->repeats[field] = 1;
  return index_insert(&naming->index, hash_text(name, naming->seed), field);
}

static bool rename_repeat(Naming *naming, uint32_t field, Text name, Arena *arena) {
  enum { LONGEST_SUFFIX = sizeof "_4294967295" };
  char *bytes = arena_alloc(arena, name.length + LONGEST_SUFFIX);
  if (bytes == NULL)
    return false;
  memcpy(bytes, name.bytes, name.length);
  uint32_t *number = &naming->repeats[find_name(naming, name)];
  Text fresh = name;
  while (find_name(naming, fresh) >= 0) {
    int suffix = snprintf(bytes + name.length, LONGEST_SUFFIX, "_%u", ++*number);
    fresh = (Text){bytes, name.length + (size_t)suffix};
  }
  return add_name(naming, field, fresh);
}

/* Every name that the file has goes to its first column, before any is made up for a repeat. */
bool name_fields(Field *fields, const Value *names, uint32_t width, Arena *arena) {
  Naming naming = {fields, ARENA_NEW(arena, uint32_t, width), {0}, hash_new_seed()};
  bool named = naming.repeats != NULL;
  for (uint32_t i = 0; named && i < width; i++) {
    if (find_name(&naming, value_as_text(names[i])) < 0)
      named = add_name(&naming, i, value_as_text(names[i]));
  }
  for (uint32_t i = 0; named && i < width; i++) {
    if (fields[i].key.type == VALUE_NIL)
      named = rename_repeat(&naming, i, value_as_text(names[i]), arena);
  }
  index_free(&naming.index);
  return named;
}
