/*
 * The keys of a table, in the order in which `pairs` and the writers give them: first the declared
 * ones, which a row's metatable keeps, then those that a script added, sorted. Shapes never change,
 * and live in the arena of whoever made them, so compare them with shape_equal, not by address.
 */
#ifndef WEIR_BATCH_SHAPE_H
#define WEIR_BATCH_SHAPE_H

#include "base/problem.h"
#include "batch/value.h"

typedef enum ShapeKind {
  SHAPE_PLAIN,  /* a table with no metatable: it declares nothing */
  SHAPE_OBJECT, /* keeps its order: a nested JSON object */
  SHAPE_ROW,    /* keeps its order, and a declared name answers in any letter case */
  SHAPE_ARRAY,  /* a row with the keys 1, 2, ...: CSV without a header */
} ShapeKind;

typedef struct Field {
  Value key;    /* text, a number or a boolean; no two of a shape are equal */
  bool untyped; /* a CSV column that is text only because `types` does not name it */
} Field;

struct Shape {
  ShapeKind kind;
  bool complete; /* the declared fields are all the columns of their source, as with a header */
  uint32_t count;
  uint32_t declared;
  const Field *fields;
  /* shape_new works out the rest */
  const uint32_t *by_key; /* the fields' numbers in the order of their keys; see also count_ranks */
  Text signature;         /* equal for equal shapes, and only for them */
  uint64_t hash;          /* of the signature */
};

/* Finishes a draft, or copies a shape: the result stands on `arena` alone. NULL without memory. */
const Shape *shape_new(Arena *arena, const Shape *draft);

/* The shape of rows that have just the columns in an array of names. NULL without memory. */
const Shape *shape_of_names(Arena *arena, Value names);

/* The bytes that shape_place needs for this draft. */
size_t shape_size(const Shape *draft);

/* As shape_new, in shape_size(draft) bytes of the caller's. */
const Shape *shape_place(void *memory, const Shape *draft);

static inline bool shape_equal(const Shape *a, const Shape *b) {
  return a == b || (a->hash == b->hash && text_equal(a->signature, b->signature));
}

/* Whether a shape is `base`, perhaps with further fields that are not declared. */
static inline bool shape_extends(const Shape *shape, const Shape *base) {
  return base->signature.length <= shape->signature.length &&
         memcmp(shape->signature.bytes, base->signature.bytes, base->signature.length) == 0;
}

/* The number of the field with this very key, or -1. */
int shape_find_exact(const Shape *shape, Value key);

/* The field that `row[key]` reads and writes, or -1. In a row it may match in another case. */
int shape_find(const Shape *shape, Value key);

/* The shape after `row[key] = ...` for each of `keys`, which differ. NULL without memory. */
const Shape *shape_extend(Arena *arena, const Shape *shape, const Value *keys, size_t count);

/* Whether its keys are 1, 2 and so on, and no others. */
bool shape_has_only_positions(const Shape *shape);

/* For positions that are to be named: there must be as many as names. */
bool shape_check_count(const Shape *shape, uint32_t names, Problem *problem);

/* The problem with a column that the shape lacks; `where` follows its name. Returns false. */
bool shape_refuse_column(const Shape *shape, Value column, const char *where, Problem *problem);

/* Says in which column a problem is. Returns false. */
static inline bool shape_blame_column(Value key, Problem *problem) {
  problem->column = key.type == VALUE_TEXT ? value_as_text(key) : (Text){0};
  problem->position = key.type == VALUE_INTEGER ? key.as.integer : 0;
  return false;
}

#endif
