#include "batch/stored.h"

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
  TAG_OPAQUE,
} Tag;

/* Stages can wrap a value that is as deep as any reader allows. */
enum { DEEPEST = 2 * VALUE_MAX_DEPTH, LONGEST_NUMBER = 10 };

static const Tag TAG_OF_KIND[] = {[SHAPE_PLAIN] = TAG_PLAIN,
                                  [SHAPE_OBJECT] = TAG_OBJECT,
                                  [SHAPE_ROW] = TAG_ROW,
                                  [SHAPE_ARRAY] = TAG_HEADERLESS_ROW};

/* Saving */

void save_number(Saver *saver, uint64_t number) {
  char *at = buffer_reserve(saver->bytes, LONGEST_NUMBER);
  if (at == NULL)
    return;
  for (; number > 0x7F; number >>= 7)
    *at++ = (char)(number | 0x80);
  *at++ = (char)number;
  saver->bytes->length = (size_t)(at - saver->bytes->bytes);
}

void save_integer(Saver *saver, int64_t integer) {
  save_number(saver, (uint64_t)integer << 1 ^ -((uint64_t)integer >> 63));
}

void save_fixed(Saver *saver, uint64_t bits, size_t size) {
  char bytes[sizeof bits];
  for (size_t i = 0; i < sizeof bits; i++)
    bytes[i] = (char)(bits >> 8 * i);
  buffer_append(saver->bytes, bytes, size);
}

static void save_scalar(Saver *saver, Value value) {
  if (value.type == VALUE_TEXT) {
    save_number(saver, TAG_TEXT);
    save_number(saver, value.length);
    buffer_append(saver->bytes, value.as.bytes, value.length);
  } else if (value.type == VALUE_INTEGER) {
    save_number(saver, TAG_INTEGER);
    save_integer(saver, value.as.integer);
  } else if (value.type == VALUE_FLOAT) {
    save_number(saver, TAG_FLOAT);
    save_fixed(saver, (uint64_t)value.as.integer, sizeof value.as.integer);
  } else if (value.type == VALUE_BOOLEAN) {
    save_number(saver, value.as.boolean ? TAG_TRUE : TAG_FALSE);
  } else {
    save_number(saver, value.type == VALUE_NULL ? TAG_NULL : TAG_ABSENT);
  }
}

static void save_at_depth(Saver *saver, Value value, int depth);

/* Without `cells`, all are absent. */
static void save_record(Saver *saver, const Shape *shape, const Value *cells, int depth) {
  save_number(saver, TAG_OF_KIND[shape->kind]);
  save_number(saver, shape->count);
  save_number(saver, 2 * (uint64_t)shape->declared + shape->complete);
  for (uint32_t i = 0; i < shape->count; i++) {
    save_scalar(saver, shape->fields[i].key);
    save_number(saver, shape->fields[i].untyped);
    save_at_depth(saver, cells != NULL ? cells[i] : value_nil(), depth + 1);
  }
}

static void save_at_depth(Saver *saver, Value value, int depth) {
  if (saver->problem.code != PROBLEM_NONE)
    return;
  if (depth > DEEPEST) {
    problem_set(&saver->problem, PROBLEM_LIMIT, "a row is nested more than %d deep", DEEPEST);
  } else if (value.type == VALUE_ARRAY) {
    save_number(saver, value.marked ? TAG_MARKED_ARRAY : TAG_ARRAY);
    save_number(saver, value.length);
    for (uint32_t i = 0; i < value.length; i++)
      save_at_depth(saver, value.as.items[i], depth + 1);
  } else if (value.type == VALUE_RECORD) {
    save_record(saver, value.as.record->shape, value.as.record->cells, depth);
  } else if (value.type == VALUE_OPAQUE) {
    save_number(saver, TAG_OPAQUE);
    saver->save_opaque(saver, value);
  } else {
    save_scalar(saver, value);
  }
}

void save_value(Saver *saver, Value value) {
  save_at_depth(saver, value, 0);
}

void save_shape(Saver *saver, const Shape *shape) {
  save_record(saver, shape, NULL, 0);
}

bool saver_succeeded(Saver *saver) {
  return saver->problem.code == PROBLEM_NONE &&
         (!saver->bytes->failed || problem_no_memory(&saver->problem));
}

/* Loading */

uint64_t load_fixed(Loader *loader, size_t size) {
  uint64_t bits = 0;
  if (!load_expect(loader, size <= loader->rest.length))
    return 0;
  for (size_t i = 0; i < size; i++)
    bits |= (uint64_t)(unsigned char)loader->rest.bytes[i] << 8 * i;
  loader->rest = text_after(loader->rest, size);
  return bits;
}

uint64_t load_number(Loader *loader) {
  uint64_t number = 0, byte = 0x80;
  for (int shift = 0; byte > 0x7F && load_expect(loader, shift < 64); shift += 7) {
    byte = load_fixed(loader, 1);
    number |= (byte & 0x7F) << shift;
  }
  return loader->has_failed ? 0 : number;
}

int64_t load_integer(Loader *loader) {
  uint64_t bits = load_number(loader);
  return (int64_t)(bits >> 1 ^ -(bits & 1));
}

uint32_t load_count(Loader *loader) {
  uint64_t count = load_number(loader);
  return load_expect(loader, count <= loader->rest.length && count <= VALUE_MAX_LENGTH)
             ? (uint32_t)count
             : 0;
}

static Value load_at_depth(Loader *loader, int depth);

static Value load_array(Loader *loader, bool is_marked, int depth) {
  uint32_t length = load_count(loader);
  Value *items = ARENA_NEW(loader->arena, Value, length);
  for (uint32_t i = 0; load_expect_memory(loader, items != NULL) && i < length; i++) {
    items[i] = load_at_depth(loader, depth + 1);
    load_expect(loader, items[i].type != VALUE_NIL);
  }
  return value_array(items, length, is_marked);
}

static Value load_record(Loader *loader, ShapeKind kind, int depth) {
  Shape draft = {.kind = kind, .count = load_count(loader)};
  uint64_t declared = load_number(loader);
  Field *fields = ARENA_NEW(loader->arena, Field, draft.count);
  Record *record = record_new(loader->arena, &draft);
  if (!load_expect(loader, declared / 2 <= draft.count) ||
      !load_expect_memory(loader, fields != NULL && record != NULL))
    return value_null();
  for (uint32_t i = 0; i < draft.count; i++) {
    Value key = load_at_depth(loader, depth + 1);
    if (!load_expect(loader, key.type > VALUE_NULL && key.type <= VALUE_TEXT))
      return value_null();
    fields[i] = (Field){key, load_number(loader) != 0};
    record->cells[i] = load_at_depth(loader, depth + 1);
  }
  draft.declared = (uint32_t)(declared / 2);
  draft.complete = declared % 2 != 0;
  draft.fields = fields;
  record->shape = shape_new(loader->arena, &draft);
  load_expect_memory(loader, record->shape != NULL);
  return value_record(record);
}

static Value load_text(Loader *loader) {
  uint32_t length = load_count(loader);
  Value text = value_text((Text){loader->rest.bytes, length});
  loader->rest = text_after(loader->rest, length);
  return text;
}

static Value load_tagged(Loader *loader, uint64_t tag, int depth) {
  switch (tag) {
  case TAG_ABSENT:
    return value_nil();
  case TAG_NULL:
    return value_null();
  case TAG_FALSE:
  case TAG_TRUE:
    return value_boolean(tag == TAG_TRUE);
  case TAG_INTEGER:
    return value_integer(load_integer(loader));
  case TAG_FLOAT:
    return (Value){.as.integer = (int64_t)load_fixed(loader, sizeof(double)), .type = VALUE_FLOAT};
  case TAG_TEXT:
    return load_text(loader);
  case TAG_ARRAY:
  case TAG_MARKED_ARRAY:
    return load_array(loader, tag == TAG_MARKED_ARRAY, depth);
  default:
    break;
  }
  for (ShapeKind kind = 0; kind < sizeof TAG_OF_KIND / sizeof *TAG_OF_KIND; kind++) {
    if (tag == TAG_OF_KIND[kind])
      return load_record(loader, kind, depth);
  }
  return load_expect(loader, tag == TAG_OPAQUE && loader->load_opaque != NULL)
             ? loader->load_opaque(loader)
             : value_null();
}

static Value load_at_depth(Loader *loader, int depth) {
  load_expect(loader, depth <= DEEPEST);
  Value value = load_tagged(loader, load_fixed(loader, 1), depth);
  return loader->has_failed ? value_null() : value;
}

Value load_value(Loader *loader) {
  return load_at_depth(loader, 0);
}

const Shape *load_shape(Loader *loader) {
  Value record = load_value(loader);
  return load_expect(loader, record.type == VALUE_RECORD) ? record.as.record->shape : NULL;
}

bool loader_succeeded(const Loader *loader, const char *damage, Problem *problem) {
  if (loader->lacks_memory)
    return problem_no_memory(problem);
  return (!loader->has_failed && loader->rest.length == 0) ||
         problem_set(problem, PROBLEM_DATA, "%s", damage);
}
