/*
 * A Lua value outside Lua. It owns nothing: text, tables and shapes belong to the arena or the
 * input that they came from, and never change once made.
 */
#ifndef WEIR_BATCH_VALUE_H
#define WEIR_BATCH_VALUE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"

typedef enum ValueType {
  VALUE_NIL, /* an absent field */
  VALUE_NULL,
  VALUE_BOOLEAN,
  VALUE_INTEGER,
  VALUE_FLOAT,
  VALUE_TEXT,
  VALUE_ARRAY,  /* a table with the keys 1 to `length` */
  VALUE_RECORD, /* any other table */
  VALUE_OPAQUE, /* something that only Lua can hold, known by its address; see references.h */
} ValueType;

/* Whatever makes a value refuses to go past these, so its users may recurse and use 32 bits. */
enum { VALUE_MAX_DEPTH = 200 };
#define VALUE_MAX_LENGTH ((size_t)INT32_MAX)

typedef struct Shape Shape;
typedef struct Record Record;

typedef struct Value {
  union {
    bool boolean;
    int64_t integer;
    double real;
    const char *bytes;
    const struct Value *items; /* none is nil */
    const Record *record;
    const void *address;
  } as;
  uint32_t length; /* of text or an array; or the place of an opaque value, if it has one */
  uint16_t type;   /* a ValueType */
  uint16_t marked; /* an array that stays one when empty, as from JSON; an opaque table */
} Value;

struct Record {
  const Shape *shape;
  Value cells[]; /* one for each field of the shape; nil where the table has no such key */
};

static inline Value value_nil(void) {
  return (Value){.type = VALUE_NIL};
}

static inline Value value_null(void) {
  return (Value){.type = VALUE_NULL};
}

static inline Value value_boolean(bool boolean) {
  return (Value){.as.boolean = boolean, .type = VALUE_BOOLEAN};
}

static inline Value value_integer(int64_t integer) {
  return (Value){.as.integer = integer, .type = VALUE_INTEGER};
}

static inline Value value_float(double real) {
  return (Value){.as.real = real, .type = VALUE_FLOAT};
}

static inline Value value_text(Text text) {
  return (Value){.as.bytes = text.bytes, .length = (uint32_t)text.length, .type = VALUE_TEXT};
}

static inline Value value_array(const Value *items, size_t length, bool marked) {
  return (Value){
      .as.items = items, .length = (uint32_t)length, .type = VALUE_ARRAY, .marked = marked};
}

static inline Value value_record(const Record *record) {
  return (Value){.as.record = record, .type = VALUE_RECORD};
}

static inline Value value_opaque(const void *address) {
  return (Value){.as.address = address, .type = VALUE_OPAQUE};
}

static inline Text value_as_text(Value value) {
  return (Text){value.as.bytes, value.length};
}

static inline bool value_is_missing(Value value) {
  return value.type <= VALUE_NULL;
}

static inline bool value_is_number(Value value) {
  return value.type == VALUE_INTEGER || value.type == VALUE_FLOAT;
}

static inline bool value_is_table(Value value) {
  return value.type == VALUE_ARRAY || value.type == VALUE_RECORD;
}

/* What a predicate means by this result: nil, false and null say no. */
static inline bool value_says_yes(Value value) {
  return value.type == VALUE_BOOLEAN ? value.as.boolean : !value_is_missing(value);
}

/* For messages: "null", "a number", "text", "a table", ... */
const char *value_describe_type(Value value);

/* A record with its cells still to be set, or NULL when memory ran out. */
Record *record_new(Arena *arena, const Shape *shape);

/* Whether it is a headerless row whose keys are still 1 to `*length`, its first cells. */
bool record_is_array(const Record *record, size_t *length);

/* `table[key]` as Lua would read it from an array or a record; nil where there is none. */
Value value_get(Value table, Value key);

/* Whether it is opaque, or has an opaque value at any depth. */
bool value_refers_to_lua(Value value);

/* Makes `*value` stand on `arena` alone. False when memory ran out. */
bool value_copy(Value *value, Arena *arena);

/* The same for a record, given a lasting copy of its shape, or NULL if memory ran out for that. */
bool record_copy(Value *value, const Shape *shape, Arena *arena);

#endif
