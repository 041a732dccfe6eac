/*
 * The sequences of keys that JSON objects have had, as a tree with a path for each. Objects with
 * the same keys end on the same path, and so share its shape. A path also remembers which key
 * followed it last and how that was spelt, so a parser can pass an expected key in one comparison.
 */
#ifndef WEIR_FORMAT_JSON_KEYS_H
#define WEIR_FORMAT_JSON_KEYS_H

#include "base/buffer.h"
#include "base/index.h"
#include "base/word.h"
#include "batch/shape.h"

/* The bytes between an object's brace or a value and the next value, such as `,"id":`. */
typedef struct Lead {
  Word words[2], masks[2]; /* its first bytes, and which of them count */
  Text text;
} Lead;

typedef struct KeyPath KeyPath;

struct KeyPath {
  Lead lead;      /* of the last key, as last seen */
  KeyPath *next;  /* a guess: this path with one more key */
  KeyPath *inner; /* a guess: the first key of an object in the last key's value */
  const KeyPath *parent;
  Text key;
  uint32_t count; /* of keys, with repeats */
  ShapeKind kind;
  const Shape *shape;     /* NULL until an object has ended here */
  const uint32_t *fields; /* the field that each key sets; NULL unless a key is repeated */
};

/* A zeroed JsonKeys needs a seed and json_keys_restart. */
typedef struct JsonKeys {
  uint64_t seed;
  Arena *arena;
  KeyPath row, object; /* the paths with no key: of an outermost row, and of any other object */
  Buffer paths;        /* of KeyPath *, by id */
  Index index;         /* by parent and key */
} JsonKeys;

/* Two words can be read at the start of the text, and at `at` below. */
Lead lead_of(Text text);

static inline bool lead_is_at(const Lead *lead, const char *at, const char *end) {
  Word differences = ((word_load(at) ^ lead->words[0]) & lead->masks[0]) |
                     ((word_load(at + WORD_BYTES) ^ lead->words[1]) & lead->masks[1]);
  size_t length = lead->text.length;
  if (differences != 0 || length <= sizeof lead->words)
    return differences == 0;
  return length <= (size_t)(end - at) && memcmp(at, lead->text.bytes, length) == 0;
}

/* Forgets every path. From now on they stand on `arena`, and on the texts that they are given. */
void json_keys_restart(JsonKeys *keys, Arena *arena);

/* The path with one more key. NULL without memory. */
KeyPath *json_keys_extend(JsonKeys *keys, const KeyPath *path, Text key);

/*
 * The record of a value for each key of the path. A repeated key keeps its first place and takes
 * its last value. NULL without memory.
 */
const Record *json_keys_record(JsonKeys *keys, KeyPath *path, const Value *values);

void json_keys_free(JsonKeys *keys);

#endif
