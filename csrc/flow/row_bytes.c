#include "flow/row_bytes.h"

#include <zlib.h>

typedef enum Tag {
  TAG_ABSENT,
  TAG_NULL,
  TAG_FALSE,
  TAG_TRUE,
  TAG_INTEGER,
  TAG_FLOAT,
  TAG_TEXT,
  TAG_ARRAY,
  TAG_MARKED_ARRAY,
  TAG_PLAIN,
  TAG_OBJECT,
  TAG_ROW,
  TAG_HEADERLESS_ROW,
} Tag;

/* Stages can wrap a value that is as deep as any reader allows. */
enum { CHECKSUM_BYTES = 4, DEEPEST = 2 * VALUE_MAX_DEPTH };

static const Tag TAG_OF_KIND[] = {[SHAPE_PLAIN] = TAG_PLAIN,
                                  [SHAPE_OBJECT] = TAG_OBJECT,
                                  [SHAPE_ROW] = TAG_ROW,
                                  [SHAPE_ARRAY] = TAG_HEADERLESS_ROW};

static uint64_t checksum_of(Text text) {
  return crc32_z(0, (const Bytef *)text.bytes, text.length);
}

/* Writing */

static void put_number(Buffer *bytes, uint64_t number) {
  for (; number > 0x7F; number >>= 7)
    buffer_append_byte(bytes, (char)(number | 0x80));
  buffer_append_byte(bytes, (char)number);
}

static void put_fixed(Buffer *bytes, uint64_t number, int size) {
  for (int i = 0; i < size; i++)
    buffer_append_byte(bytes, (char)(number >> 8 * i));
}

static void put_head(Buffer *bytes, Tag tag, uint64_t number) {
  put_number(bytes, tag);
  put_number(bytes, number);
}

static void put_scalar(Buffer *bytes, Value value) {
  uint64_t bits = (uint64_t)value.as.integer;
  if (value.type == VALUE_TEXT) {
    put_head(bytes, TAG_TEXT, value.length);
    buffer_append(bytes, value.as.bytes, value.length);
  } else if (value.type == VALUE_INTEGER) {
    put_head(bytes, TAG_INTEGER, bits << 1 ^ -(bits >> 63));
  } else if (value.type == VALUE_FLOAT) {
    put_number(bytes, TAG_FLOAT);
    put_fixed(bytes, bits, sizeof bits);
  } else if (value.type == VALUE_BOOLEAN) {
    put_number(bytes, value.as.boolean ? TAG_TRUE : TAG_FALSE);
  } else {
    put_number(bytes, value.type == VALUE_NULL ? TAG_NULL : TAG_ABSENT);
  }
}

/* False if it is too deep. */
static bool put_value(Buffer *bytes, Value value, int depth) {
  bool fits = depth <= DEEPEST;
  if (value.type == VALUE_ARRAY) {
    put_head(bytes, value.marked ? TAG_MARKED_ARRAY : TAG_ARRAY, value.length);
    for (uint32_t i = 0; fits && i < value.length; i++)
      fits = put_value(bytes, value.as.items[i], depth + 1);
  } else if (value.type == VALUE_RECORD) {
    const Shape *shape = value.as.record->shape;
    put_head(bytes, TAG_OF_KIND[shape->kind], shape->count);
    put_number(bytes, 2 * (uint64_t)shape->declared + shape->complete);
    for (uint32_t i = 0; fits && i < shape->count; i++) {
      put_scalar(bytes, shape->fields[i].key);
      put_number(bytes, shape->fields[i].untyped);
      fits = put_value(bytes, value.as.record->cells[i], depth + 1);
    }
  } else {
    put_scalar(bytes, value);
  }
  return fits;
}

bool row_to_bytes(Value row, Buffer *bytes, Problem *problem) {
  buffer_clear(bytes);
  if (!put_value(bytes, row, 0))
    return problem_set(problem, PROBLEM_LIMIT, "a row is nested more than %d deep", DEEPEST);
  put_fixed(bytes, checksum_of(buffer_text(bytes)), CHECKSUM_BYTES);
  return !bytes->failed || problem_no_memory(problem);
}

/* Reading. Each function returns false for damage, or else sets `lacks_memory`. */

typedef struct Source {
  Text rest;
  Arena *arena;
  bool lacks_memory;
} Source;

static bool take_value(Source *source, Value *value, int depth);

static bool take_fixed(Source *source, uint64_t *number, size_t size) {
  *number = 0;
  if (source->rest.length < size)
    return false;
  for (size_t i = 0; i < size; i++)
    *number |= (uint64_t)(unsigned char)source->rest.bytes[i] << 8 * i;
  source->rest = text_after(source->rest, size);
  return true;
}

static bool take_number(Source *source, uint64_t *number) {
  uint64_t byte = 0x80;
  *number = 0;
  for (int shift = 0; byte > 0x7F; shift += 7) {
    if (shift >= 64 || !take_fixed(source, &byte, 1))
      return false;
    *number |= (byte & 0x7F) << shift;
  }
  return true;
}

/* Whatever is counted takes at least a byte. */
static bool take_count(Source *source, uint32_t *count) {
  uint64_t number;
  bool is_there = take_number(source, &number);
  *count = (uint32_t)number;
  return is_there && number <= source->rest.length && number <= VALUE_MAX_LENGTH;
}

static bool was_made(Source *source, const void *memory) {
  source->lacks_memory = memory == NULL;
  return memory != NULL;
}

static bool take_array(Source *source, bool is_marked, Value *value, int depth) {
  uint32_t length;
  if (!take_count(source, &length))
    return false;
  Value *items = ARENA_NEW(source->arena, Value, length);
  if (!was_made(source, items))
    return false;
  for (uint32_t i = 0; i < length; i++) {
    if (!take_value(source, &items[i], depth + 1) || items[i].type == VALUE_NIL)
      return false;
  }
  *value = value_array(items, length, is_marked);
  return true;
}

static bool take_field(Source *source, Field *field, Value *cell, int depth) {
  uint64_t untyped;
  if (!take_value(source, &field->key, depth + 1) || value_is_missing(field->key) ||
      value_is_table(field->key) || !take_number(source, &untyped))
    return false;
  field->untyped = untyped != 0;
  return take_value(source, cell, depth + 1);
}

static bool take_record(Source *source, ShapeKind kind, Value *value, int depth) {
  Shape draft = {.kind = kind};
  uint64_t declared;
  if (!take_count(source, &draft.count) || !take_number(source, &declared) ||
      declared / 2 > draft.count)
    return false;
  draft.declared = (uint32_t)(declared / 2);
  draft.complete = declared % 2 != 0;
  Field *fields = ARENA_NEW(source->arena, Field, draft.count);
  Record *record = record_new(source->arena, &draft);
  if (!was_made(source, fields) || !was_made(source, record))
    return false;
  for (uint32_t i = 0; i < draft.count; i++) {
    if (!take_field(source, &fields[i], &record->cells[i], depth))
      return false;
  }
  draft.fields = fields;
  record->shape = shape_new(source->arena, &draft);
  *value = value_record(record);
  return was_made(source, record->shape);
}

static bool take_scalar(Source *source, Tag tag, Value *value) {
  uint64_t bits = 0;
  uint32_t length = 0;
  if ((tag == TAG_INTEGER && !take_number(source, &bits)) ||
      (tag == TAG_FLOAT && !take_fixed(source, &bits, sizeof bits)) ||
      (tag == TAG_TEXT && !take_count(source, &length)))
    return false;
  if (tag == TAG_TEXT)
    *value = value_text((Text){source->rest.bytes, length});
  else if (tag == TAG_INTEGER)
    *value = value_integer((int64_t)(bits >> 1 ^ -(bits & 1)));
  else if (tag == TAG_FLOAT)
    *value = (Value){.as.integer = (int64_t)bits, .type = VALUE_FLOAT};
  else if (tag >= TAG_FALSE)
    *value = value_boolean(tag == TAG_TRUE);
  else
    *value = tag == TAG_NULL ? value_null() : value_nil();
  source->rest = text_after(source->rest, length);
  return true;
}

static bool take_value(Source *source, Value *value, int depth) {
  uint64_t tag;
  if (depth > DEEPEST || !take_fixed(source, &tag, 1))
    return false;
  if (tag == TAG_ARRAY || tag == TAG_MARKED_ARRAY)
    return take_array(source, tag == TAG_MARKED_ARRAY, value, depth);
  for (ShapeKind kind = 0; kind < sizeof TAG_OF_KIND / sizeof *TAG_OF_KIND; kind++) {
    if (tag == TAG_OF_KIND[kind])
      return take_record(source, kind, value, depth);
  }
  return tag <= TAG_TEXT && take_scalar(source, (Tag)tag, value);
}

bool row_from_bytes(Text bytes, Arena *arena, Value *row, Problem *problem) {
  Text body = {bytes.bytes, bytes.length < CHECKSUM_BYTES ? 0 : bytes.length - CHECKSUM_BYTES};
  Source source = {body, .arena = arena}, end = {.rest = text_after(bytes, body.length)};
  uint64_t checksum;
  if (take_fixed(&end, &checksum, CHECKSUM_BYTES) && checksum == checksum_of(body) &&
      take_value(&source, row, 0) && row->type != VALUE_NIL && source.rest.length == 0)
    return true;
  return source.lacks_memory
             ? problem_no_memory(problem)
             : problem_set(problem, PROBLEM_DATA, "the file is damaged: a row cannot be read");
}
