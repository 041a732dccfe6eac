/*
 * An item is the reference of its shape and then its cells, or NO_SHAPE and then one value. Counts,
 * references and integers take seven bits a byte. Writers leave failure to the Buffer's flag.
 */
#include "relation/packing.h"

typedef enum Tag {
  TAG_NIL,
  TAG_NULL,
  TAG_FALSE,
  TAG_TRUE,
  TAG_INTEGER,
  TAG_FLOAT,
  TAG_OPAQUE,
  TAG_ARRAY,
  TAG_MARKED_ARRAY,
  TAG_RECORD, /* a reference, the shape itself if that is NO_SHAPE, and the cells */
  TAG_TEXT,
  TAG_SHORT_TEXT, /* and every tag above it: the difference is the length */
} Tag;

enum {
  NO_SHAPE = 0, /* any other reference is a shape's number plus one */
  LONGEST_SHORT_TEXT = UINT8_MAX - TAG_SHORT_TEXT,
  LONGEST_HEAD = 11, /* a tag and a number */
  SHAPE_BUDGET = 2 << 20,
};

static const Shape *shape_at(const Packer *packer, uint64_t reference) {
  return reference == NO_SHAPE ? NULL : shape_set_get(&packer->shapes, (uint32_t)reference - 1);
}

static uint32_t refer_to(Packer *packer, const Shape *shape, Buffer *bytes) {
  bool is_full = shape_set_size(&packer->shapes) >= SHAPE_BUDGET &&
                 packer->shapes.arena.room <= shape_size(shape);
  uint32_t number =
      is_full ? shape_set_find(&packer->shapes, shape) : shape_set_add(&packer->shapes, shape);
  bytes->failed |= number == SHAPE_SET_ABSENT && !is_full;
  return number == SHAPE_SET_ABSENT ? NO_SHAPE : number + 1;
}

/* Packing */

static inline char *write_number(char *at, uint64_t number) {
  for (; number >= 0x80; number >>= 7)
    *at++ = (char)(number | 0x80);
  *at++ = (char)number;
  return at;
}

static void put_number(Buffer *bytes, uint64_t number) {
  char *at = buffer_reserve(bytes, LONGEST_HEAD);
  if (at != NULL)
    bytes->length += (size_t)(write_number(at, number) - at);
}

static inline char *write_scalar(char *at, Value value) {
  switch (value.type) {
  case VALUE_TEXT:
    if (value.length <= LONGEST_SHORT_TEXT) {
      *at++ = (char)(TAG_SHORT_TEXT + value.length);
    } else {
      *at++ = TAG_TEXT;
      at = write_number(at, value.length);
    }
    if (value.length > 0)
      memcpy(at, value.as.bytes, value.length);
    return at + value.length;
  case VALUE_INTEGER: /* the sign goes last, so that small negative numbers are short too */
    *at++ = TAG_INTEGER;
    return write_number(at, (uint64_t)value.as.integer << 1 ^ -(uint64_t)(value.as.integer < 0));
  case VALUE_OPAQUE:
    *at++ = TAG_OPAQUE;
    return write_number(at, value.length);
  case VALUE_FLOAT:
    *at++ = TAG_FLOAT;
    memcpy(at, &value.as, sizeof value.as);
    return at + sizeof value.as;
  case VALUE_BOOLEAN:
    *at++ = value.as.boolean ? TAG_TRUE : TAG_FALSE;
    return at;
  default:
    *at++ = value.type == VALUE_NULL ? TAG_NULL : TAG_NIL;
    return at;
  }
}

static void put_table(Packer *packer, Value table, Buffer *bytes);

static inline void put_value(Packer *packer, Value value, Buffer *bytes) {
  if (value_is_table(value)) {
    put_table(packer, value, bytes);
    return;
  }
  char *at = buffer_reserve(bytes, LONGEST_HEAD + (value.type == VALUE_TEXT ? value.length : 0));
  if (at != NULL)
    bytes->length += (size_t)(write_scalar(at, value) - at);
}

static void put_values(Packer *packer, const Value *values, uint32_t count, Buffer *bytes) {
  for (uint32_t i = 0; i < count; i++)
    put_value(packer, values[i], bytes);
}

static void put_shape(Packer *packer, const Shape *shape, Buffer *bytes) {
  put_number(bytes, shape->kind);
  put_number(bytes, shape->complete);
  put_number(bytes, shape->count);
  put_number(bytes, shape->declared);
  for (uint32_t i = 0; i < shape->count; i++) {
    put_number(bytes, shape->fields[i].untyped);
    put_value(packer, shape->fields[i].key, bytes);
  }
}

static void put_table(Packer *packer, Value table, Buffer *bytes) {
  if (table.type == VALUE_ARRAY) {
    put_number(bytes, table.marked ? TAG_MARKED_ARRAY : TAG_ARRAY);
    put_number(bytes, table.length);
    put_values(packer, table.as.items, table.length, bytes);
    return;
  }
  const Shape *shape = table.as.record->shape;
  uint32_t reference = refer_to(packer, shape, bytes);
  put_number(bytes, TAG_RECORD);
  put_number(bytes, reference);
  if (reference == NO_SHAPE)
    put_shape(packer, shape, bytes);
  put_values(packer, table.as.record->cells, shape->count, bytes);
}

bool packer_pack_batch(Packer *packer, const Batch *batch, Buffer *bytes, Buffer *ends) {
  uint32_t width = batch_width(batch);
  uint32_t reference = batch->shape == NULL ? NO_SHAPE : refer_to(packer, batch->shape, bytes);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    put_number(bytes, reference);
    if (batch->shape != NULL && reference == NO_SHAPE) {
      put_number(bytes, TAG_RECORD);
      put_number(bytes, NO_SHAPE);
      put_shape(packer, batch->shape, bytes);
    }
    for (uint32_t column = 0; column < width; column++)
      put_value(packer, column_cells(batch->columns[column])[lane], bytes);
    if (ends != NULL && !buffer_append(ends, &bytes->length, sizeof bytes->length))
      return false;
  }
  return !bytes->failed;
}

bool packer_pack_item(Packer *packer, Value item, Buffer *bytes) {
  uint32_t reference =
      item.type == VALUE_RECORD ? refer_to(packer, item.as.record->shape, bytes) : NO_SHAPE;
  put_number(bytes, reference);
  if (reference == NO_SHAPE)
    put_value(packer, item, bytes);
  else
    put_values(packer, item.as.record->cells, item.as.record->shape->count, bytes);
  return !bytes->failed;
}

/* Unpacking: each of these returns the place after what it read, or NULL without memory. */

static inline uint64_t take_number(const char **at) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    unsigned char byte = (unsigned char)*(*at)++;
    number |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80)
      return number;
  }
}

static const char *take_table(const Packer *packer, Tag tag, const char *at, Arena *arena,
                              Value *value);

static inline const char *take_value(const Packer *packer, const char *at, Arena *arena,
                                     Value *value) {
  unsigned tag = (unsigned char)*at++;
  if (tag >= TAG_TEXT) {
    size_t length = tag == TAG_TEXT ? take_number(&at) : tag - TAG_SHORT_TEXT;
    *value = value_text((Text){at, length});
    return at + length;
  }
  if (tag == TAG_INTEGER) {
    uint64_t folded = take_number(&at);
    *value = value_integer((int64_t)(folded >> 1 ^ -(folded & 1)));
    return at;
  }
  if (tag == TAG_FLOAT) {
    *value = (Value){.type = VALUE_FLOAT};
    memcpy(&value->as, at, sizeof value->as);
    return at + sizeof value->as;
  }
  if (tag == TAG_OPAQUE) {
    *value = (Value){.type = VALUE_OPAQUE, .length = (uint32_t)take_number(&at)};
    return at;
  }
  if (tag >= TAG_ARRAY)
    return take_table(packer, (Tag)tag, at, arena, value);
  *value = tag >= TAG_FALSE ? value_boolean(tag == TAG_TRUE)
                            : (Value){.type = tag == TAG_NULL ? VALUE_NULL : VALUE_NIL};
  return at;
}

static const char *take_values(const Packer *packer, const char *at, Arena *arena, Value *values,
                               size_t count) {
  for (size_t i = 0; at != NULL && i < count; i++)
    at = take_value(packer, at, arena, &values[i]);
  return at;
}

static const Shape *take_shape(const Packer *packer, const char **at, Arena *arena) {
  Shape draft = {.kind = (ShapeKind)take_number(at)};
  draft.complete = take_number(at) != 0;
  draft.count = (uint32_t)take_number(at);
  draft.declared = (uint32_t)take_number(at);
  Field *fields = ARENA_NEW(arena, Field, draft.count);
  if (fields == NULL)
    return NULL;
  for (uint32_t i = 0; i < draft.count; i++) {
    fields[i].untyped = take_number(at) != 0;
    *at = take_value(packer, *at, arena, &fields[i].key);
  }
  draft.fields = fields;
  return shape_new(arena, &draft);
}

static const char *take_record(const Packer *packer, const Shape *shape, const char *at,
                               Arena *arena, Value *value) {
  Record *record = shape == NULL ? NULL : record_new(arena, shape);
  *value = value_record(record);
  return record == NULL ? NULL : take_values(packer, at, arena, record->cells, shape->count);
}

static const char *take_table(const Packer *packer, Tag tag, const char *at, Arena *arena,
                              Value *value) {
  uint64_t number = take_number(&at);
  if (tag == TAG_RECORD) {
    const Shape *shape =
        number == NO_SHAPE ? take_shape(packer, &at, arena) : shape_at(packer, number);
    return take_record(packer, shape, at, arena, value);
  }
  Value *items = ARENA_NEW(arena, Value, number);
  *value = value_array(items, number, tag == TAG_MARKED_ARRAY);
  return items == NULL ? NULL : take_values(packer, at, arena, items, number);
}

static uint64_t reference_of(const char *item) {
  return take_number(&item);
}

bool packer_unpack_batch(const Packer *packer, const char *const *items, uint32_t count,
                         Arena *arena, Batch *batch) {
  uint64_t reference = reference_of(items[0]);
  uint32_t size = 1;
  while (size < count && reference_of(items[size]) == reference)
    size++;
  if (!batch_new(batch, arena, shape_at(packer, reference), size))
    return false;
  uint32_t width = batch_width(batch);
  Column *const *columns = batch->columns;
  for (uint32_t lane = 0; lane < size; lane++) {
    const char *at = items[lane];
    take_number(&at);
    for (uint32_t column = 0; column < width; column++) {
      at = take_value(packer, at, arena, &columns[column]->cells[lane]);
      if (at == NULL)
        return false;
    }
  }
  return true;
}

bool packer_unpack_item(const Packer *packer, const char *bytes, Arena *arena, Value *item) {
  const Shape *shape = shape_at(packer, take_number(&bytes));
  return (shape == NULL ? take_value(packer, bytes, arena, item)
                        : take_record(packer, shape, bytes, arena, item)) != NULL;
}

bool packed_is_opaque(const char *bytes) {
  return bytes[0] == NO_SHAPE && bytes[1] == TAG_OPAQUE;
}

void packer_free(Packer *packer) {
  shape_set_free(&packer->shapes);
}
