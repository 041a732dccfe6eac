/*
 * A file's columns. Each scalar one, at whatever depth, is a *leaf*, whose values are stored in a
 * row with two *levels* each: the definition level counts the nullable or repeated fields above it
 * that are there, and the repetition level says which of the repeated ones has begun a new element.
 */
#ifndef WEIR_FORMAT_PARQUET_SCHEMA_H
#define WEIR_FORMAT_PARQUET_SCHEMA_H

#include "base/word.h"
#include "format/columnar/type.h"
#include "format/parquet/format.h"
#include "format/parquet/thrift.h"

typedef struct Branch {
  ColumnType *type;
  struct Branch *children; /* one for each of the type's */
  uint32_t first_leaf, leaf_count;
  uint8_t definition; /* at which it is not null; one more, and a list or a map has an element */
  uint8_t repetition; /* of a list's or a map's elements; of a leaf, the greatest */
  /* of a leaf */
  Physical physical;
  uint32_t width;      /* of a value, but 1 for a boolean, and 0 if it varies */
  const char *refusal; /* what it has that cannot be read, or NULL */
} Branch;

/* Reads a list of SchemaElement into `root` and its type, which stand on the list and the arena. */
bool schema_read(Branch *root, Text elements, int64_t count, Arena *arena, Problem *problem);

/* The schema in which a row type is written: all that can be is nullable. False without memory. */
bool schema_make(Branch *root, ColumnType *row, Arena *arena);

void schema_write(const Branch *root, ThriftOut *file);

/* The names there of a child, and of the repeated group in a list or a map; that is empty for
 * others. */
Text schema_name_of(const Branch *parent, uint32_t child);
Text schema_repeated_name(const Branch *branch);

/* Lists the leaves of a branch by their numbers. */
void schema_list_leaves(const Branch *branch, const Branch **leaves);

static inline uint32_t physical_width(Physical physical) {
  static const uint8_t widths[PHYSICAL_TYPES] = {1, 4, 8, 12, 4, 8, 0, 0};
  return widths[physical];
}

/* Returns false. */
static inline bool parquet_damaged(Problem *problem, const char *what) {
  problem_set(problem, PROBLEM_DATA, "the Parquet file is damaged: %s", what);
  return false;
}

/* Returns false. */
static inline bool parquet_unsupported(Problem *problem, const char *feature) {
  problem_set(problem, PROBLEM_DATA, "the Parquet file uses %s, which weir does not read", feature);
  return false;
}

#endif
