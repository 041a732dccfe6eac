/*
 * An item is the reference of its shape and then its cells, or NO_SHAPE and then one value. A
 * record is its tag, a reference, the shape itself if that is NO_SHAPE, and its cells. Writers
 * leave failure to the Buffer's flag.
 */
#include "relation/packing.h"

#include "relation/packed_scalar.h"

enum {
  NO_SHAPE = 0, /* any other reference is a shape's number plus one */
  SHAPE_BUDGET = 2 << 20,
};

static const Shape *shape_at(const Packer *packer, uint64_t reference) {
  return reference == NO_SHAPE ? NULL : shape_set_get(&packer->shapes, (uint32_t)reference - 1);
}

static uint32_t refer_to(Packer *packer, const Shape *shape, Buffer *bytes) {
  bool is_full = packer->is_sealed || (shape_set_size(&packer->shapes) >= SHAPE_BUDGET &&
                                       packer->shapes.arena.room <= shape_size(shape));
  uint32_t number =
      is_full ? shape_set_find(&packer->shapes, shape) : shape_set_add(&packer->shapes, shape);
  bytes->failed |= number == SHAPE_SET_ABSENT && !is_full;
  return number == SHAPE_SET_ABSENT ? NO_SHAPE : number + 1;
}

/* Packing */

static void put_table(Packer *packer, Value table, Buffer *bytes);

static inline void put_value(Packer *packer, Value value, Buffer *bytes) {
  if (value_is_table(value)) {
    put_table(packer, value, bytes);
    return;
  }
  char *at = buffer_reserve(bytes, scalar_room(value));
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

void packer_pack_value(Packer *packer, Value value, Buffer *bytes) {
  put_value(packer, value, bytes);
}

void packer_pack_prefix(Packer *packer, const Shape *shape, Buffer *bytes) {
  uint32_t reference = shape == NULL ? NO_SHAPE : refer_to(packer, shape, bytes);
  put_number(bytes, reference);
  if (shape != NULL && reference == NO_SHAPE) {
    put_number(bytes, TAG_RECORD);
    put_number(bytes, NO_SHAPE);
    put_shape(packer, shape, bytes);
  }
}

void packer_pack_cells(Packer *packer, const Batch *batch, Lane lane, Buffer *bytes) {
  for (uint32_t column = 0, width = batch_width(batch); column < width; column++)
    put_value(packer, column_cells(batch->columns[column])[lane], bytes);
}

Text *pack_flat_rows(const Batch *batch, Arena *arena) {
  const Selection lanes = batch->selection;
  const uint32_t width = batch_width(batch);
  size_t room = 0;
  for (uint32_t column = 0; column < width; column++) {
    const Value *cells = column_cells(batch->columns[column]);
    for (uint32_t i = 0; i < lanes.count; i++) {
      if (cells[lanes.lanes[i]].type == VALUE_NIL || cells[lanes.lanes[i]].type > VALUE_TEXT)
        return NULL;
      room += scalar_room(cells[lanes.lanes[i]]);
    }
  }
  Text *rows = ARENA_NEW(arena, Text, lanes.count);
  char *bytes = arena_alloc(arena, room), *at = bytes;
  if (rows == NULL || bytes == NULL)
    return NULL;
  for (uint32_t i = 0; i < lanes.count; i++) {
    const char *start = at;
    for (uint32_t column = 0; column < width; column++)
      at = write_scalar(at, batch->columns[column]->cells[lanes.lanes[i]]);
    rows[i] = (Text){start, (size_t)(at - start)};
  }
  arena_trim(arena, bytes, (size_t)(at - bytes));
  return rows;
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

static const char *take_table(const Packer *packer, Tag tag, const char *at, Arena *arena,
                              Value *value);

static ALWAYS_INLINE const char *take_value(const Packer *packer, const char *at, Arena *arena,
                                            Value *value) {
  return packed_is_table(at) ? take_table(packer, (Tag)*at, at + 1, arena, value)
                             : take_scalar(at, value);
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

const char *packer_unpack_cells(const Packer *packer, const char *at, Arena *arena,
                                Column *const *columns, uint32_t count, Lane lane) {
  for (uint32_t i = 0; at != NULL && i < count; i++)
    at = take_value(packer, at, arena, &columns[i]->cells[lane]);
  return at;
}

bool packer_unpack_lane(const Packer *packer, const char *item, Arena *arena, const Batch *batch,
                        Lane lane) {
  if (take_number(&item) == NO_SHAPE && batch->shape != NULL) {
    item += 2; /* the tag of a record, and NO_SHAPE */
    if (take_shape(packer, &item, arena) == NULL)
      return false;
  }
  return packer_unpack_cells(packer, item, arena, batch->columns, batch_width(batch), lane) != NULL;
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
  for (uint32_t lane = 0; lane < size; lane++) {
    if (!packer_unpack_lane(packer, items[lane], arena, batch, (Lane)lane))
      return false;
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
