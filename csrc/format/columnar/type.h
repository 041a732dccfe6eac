/* The types of the formats that store typed columns: Parquet and Arrow. */
#ifndef WEIR_FORMAT_COLUMNAR_TYPE_H
#define WEIR_FORMAT_COLUMNAR_TYPE_H

#include "base/buffer.h"
#include "batch/shape.h"
#include "format/cell/type.h"

typedef enum ColumnKind {
  COLUMN_NULL, /* or not known yet */
  COLUMN_BOOLEAN,
  COLUMN_INTEGER,
  COLUMN_FLOAT,
  COLUMN_TEXT,
  COLUMN_BINARY,
  COLUMN_UUID,
  COLUMN_DATE,
  COLUMN_TIME,
  COLUMN_TIMESTAMP,
  COLUMN_DECIMAL,
  COLUMN_LIST,   /* one child */
  COLUMN_MAP,    /* two: the key and the value */
  COLUMN_STRUCT, /* a row is one too */
} ColumnKind;

enum { COLUMN_MAX_DEPTH = 64, DECIMAL_MAX_DIGITS = 38, UUID_BYTES = 16 };

typedef struct ColumnType {
  Text name;
  ColumnKind kind;
  int size;  /* the bits of a number, the digits of a decimal, or the bytes of each binary; or 0 */
  int scale; /* the decimals of a decimal, or of the seconds in a time or a timestamp */
  bool is_unsigned;
  bool is_local; /* a timestamp is what some clock showed, and not UTC */
  struct ColumnType *children;
  uint32_t count;
  const Shape *shape; /* of a struct's records, or of a map's pairs */
  /* how its values look in Lua */
  bool has_cell; /* `types` names it, and `cell` is that type */
  CellType cell;
  bool spells_out; /* timestamps are text, and so is whatever else a Lua value would change */
  /* for format/columnar/layout.h */
  bool is_given, has_value, has_wide_integer;
  uint32_t capacity;
  Buffer last_signature, last_children; /* of column_match_fields */
} ColumnType;

/* A value of such a type, as it is stored. Which member it is depends on the kind. */
typedef union Raw {
  int64_t integer; /* a boolean, an integer, days, or the units of a time or of a timestamp */
  double real;
  Text bytes;
  Int128 units;    /* of a decimal */
  Instant instant; /* of a timestamp that is read */
} Raw;

static inline bool column_is_nested(const ColumnType *type) {
  return type->kind >= COLUMN_LIST;
}

/* As in "decimals", for messages. */
const char *column_describe(const ColumnType *type);

/* The type that a column of `types` is stored as. The name stays. */
void column_type_set_cell(ColumnType *type, const CellType *cell);

/* Gives a struct or a map its shape. Names that repeat are numbered. False without memory. */
bool column_type_make_shape(ColumnType *type, ShapeKind kind, Arena *arena);

/* The typing that names a column, by its dotted path or its position; or NULL. */
const Typing *typings_find(Typings typings, Text path, int64_t position);

/* The dotted path of a struct's child. Its bytes are NULL without memory. */
Text column_path(Text parent, Text name, Arena *arena);

/*
 * A type as a value, by which it goes from a reader to a writer: an array that starts with the
 * nearest name in `types`, or with false. A name alone is such a value too. False without memory.
 */
bool column_type_to_value(const ColumnType *type, Value *value, Arena *arena);
bool column_type_from_value(ColumnType *type, Value value, Arena *arena);

#endif
