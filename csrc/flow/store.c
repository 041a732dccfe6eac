#include "flow/store.h"

#include "base/hash.h"
#include "base/memory.h"

/* What a row costs beside its own bytes, in the store and in a stage or two. */
enum { ROW_OVERHEAD = 128 };

bool store_is_like(const Store *store, RowId row, const Item *item, Likeness likeness) {
  if (row == item->row || (item->row != NO_ROW && likeness == LIKENESS_IDENTICAL))
    return row == item->row;
  return value_is_like(store_item(store, row).value, item->value, likeness);
}

uint32_t store_hash(const Store *store, Item *item) {
  if (item->hash == 0)
    item->hash = (uint32_t)value_hash(item->value, store->seed) | 1U << 31;
  return item->hash;
}

/* Shapes */

/* A shape follows it. */
typedef struct ShapeHeader {
  size_t holders;
  uint32_t number; /* in `shapes` */
  uint32_t hash;
} ShapeHeader;

static ShapeHeader **shapes_of(const Store *store) {
  return BUFFER_ITEMS(&store->shapes, ShapeHeader *);
}

static Shape *shape_after(ShapeHeader *header) {
  return (Shape *)(header + 1);
}

/* The store's copy of a shape, made if need be, but not yet held. NULL without memory. */
static ShapeHeader *find_shape(Store *store, const Shape *shape) {
  uint32_t hash = (uint32_t)shape->hash, number = BUFFER_COUNT(&store->shapes, ShapeHeader *);
  for (Probe probe = index_probe(&store->shape_index, hash);
       index_next(&store->shape_index, &probe);) {
    if (shape_equal(shape_after(shapes_of(store)[probe.id]), shape))
      return shapes_of(store)[probe.id];
  }
  ShapeHeader *header = memory_alloc(sizeof *header + shape_size(shape));
  if (header == NULL || buffer_reserve(&store->shapes, sizeof header) == NULL ||
      !index_insert(&store->shape_index, hash, number)) {
    memory_free(header);
    return NULL;
  }
  *header = (ShapeHeader){0, number, hash};
  shape_place(shape_after(header), shape);
  shapes_of(store)[number] = header;
  store->shapes.length += sizeof header;
  return header;
}

/* The last shape takes its number. */
static void release_shape(Store *store, const Shape *shape) {
  ShapeHeader *header = (ShapeHeader *)shape - 1;
  if (--header->holders > 0)
    return;
  store->shapes.length -= sizeof header;
  ShapeHeader *last = shapes_of(store)[BUFFER_COUNT(&store->shapes, ShapeHeader *)];
  index_remove(&store->shape_index, header->hash, header->number);
  if (last != header) {
    index_remove(&store->shape_index, last->hash, last->number);
    last->number = header->number;
    shapes_of(store)[last->number] = last;
    (void)index_insert(&store->shape_index, last->hash, last->number);
  }
  memory_free(header);
}

/* Rows */

static size_t aligned(size_t size) {
  return (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

/* The values inside a table, and the bytes of a value without them. */
typedef struct Parts {
  const Value *values;
  uint32_t count;
  size_t size;
} Parts;

static Parts parts_of(Value value) {
  if (value.type == VALUE_RECORD) {
    uint32_t count = value.as.record->shape->count;
    return (Parts){value.as.record->cells, count, sizeof(Record) + count * sizeof(Value)};
  }
  if (value.type == VALUE_ARRAY)
    return (Parts){value.as.items, value.length, value.length * sizeof(Value)};
  return (Parts){.size = value.type == VALUE_TEXT ? aligned(value.length) : 0};
}

/* Adds the bytes of a copy to `*size`, and makes its shapes, so that `place` cannot fail. */
static bool measure(Store *store, Value value, size_t *size) {
  Parts parts = parts_of(value);
  *size += parts.size;
  for (uint32_t i = 0; i < parts.count; i++) {
    if (parts.values[i].type >= VALUE_TEXT && !measure(store, parts.values[i], size))
      return false;
  }
  return value.type != VALUE_RECORD || find_shape(store, value.as.record->shape) != NULL;
}

/* Copies a value of text or a table to `*next`. */
static Value place(Store *store, Value value, char **next) {
  Parts parts = parts_of(value);
  void *own = *next;
  Value *copies = own;
  *next += parts.size;
  if (value.type == VALUE_RECORD) {
    ShapeHeader *header = find_shape(store, value.as.record->shape);
    header->holders++;
    ((Record *)own)->shape = shape_after(header);
    copies = ((Record *)own)->cells;
  } else if (value.type == VALUE_TEXT && value.length > 0) {
    memcpy(own, value.as.bytes, value.length);
  }
  for (uint32_t i = 0; i < parts.count; i++)
    copies[i] =
        parts.values[i].type < VALUE_TEXT ? parts.values[i] : place(store, parts.values[i], next);
  value.as.address = own;
  return value;
}

/* Returns the bytes of the value. */
static size_t release_shapes(Store *store, Value value) {
  Parts parts = parts_of(value);
  for (uint32_t i = 0; i < parts.count; i++)
    parts.size += parts.values[i].type < VALUE_TEXT ? 0 : release_shapes(store, parts.values[i]);
  if (value.type == VALUE_RECORD)
    release_shape(store, value.as.record->shape);
  return parts.size;
}

static bool provide_free_row(Store *store) {
  size_t count = BUFFER_COUNT(&store->rows, StoredRow);
  if (store->first_free == NO_ROW && count < INDEX_MAX_ID &&
      buffer_append(&store->rows, &(StoredRow){0}, sizeof(StoredRow)))
    store->first_free = (RowId)count + 1;
  return store->first_free != NO_ROW;
}

static RowId add_row(Store *store, const Item *item) {
  size_t size = 0;
  if (!provide_free_row(store) || !measure(store, item->value, &size))
    return NO_ROW;
  RowId row = store->first_free;
  bool has_body = item->value.type >= VALUE_TEXT;
  char *body = has_body ? slabs_alloc(&store->bodies, size) : NULL;
  if ((has_body && body == NULL) || !index_insert(&store->index, item->hash, row)) {
    if (body != NULL)
      slabs_release(&store->bodies, body, size);
    return NO_ROW;
  }
  store->first_free = store_row(store, row)->next_free;
  *store_row(store, row) =
      (StoredRow){.value = has_body ? place(store, item->value, &body) : item->value, item->hash};
  store->bytes += size + ROW_OVERHEAD;
  return row;
}

RowId store_next_like(const Store *store, Probe *probe, const Item *item, Likeness likeness) {
  while (index_next(&store->index, probe)) {
    if (store_is_like(store, probe->id, item, likeness))
      return probe->id;
  }
  return NO_ROW;
}

bool store_find(const Store *store, Item *item) {
  if (item->row == NO_ROW) {
    Probe probe = store_probe(store, item);
    item->row = store_next_like(store, &probe, item, LIKENESS_IDENTICAL);
  }
  return item->row != NO_ROW;
}

bool store_hold(Store *store, Item *item) {
  if (!store_find(store, item))
    item->row = add_row(store, item);
  if (item->row != NO_ROW && store_row(store, item->row)->holders == UINT32_MAX)
    item->row = NO_ROW;
  if (item->row == NO_ROW)
    return false;
  store_row(store, item->row)->holders++;
  return true;
}

static void free_body(Store *store, Value value) {
  size_t size = release_shapes(store, value);
  store->bytes -= size + ROW_OVERHEAD;
  if (value.type >= VALUE_TEXT)
    slabs_release(&store->bodies, (void *)value.as.address, size);
}

void store_release(Store *store, RowId row) {
  StoredRow *stored = store_row(store, row);
  if (store->is_doomed || --stored->holders > 0)
    return;
  free_body(store, stored->value);
  index_remove(&store->index, stored->hash, row);
  *stored = (StoredRow){.next_free = store->first_free};
  store->first_free = row;
  if (store->index.count == 0)
    store_free(store);
}

void store_free(Store *store) {
  for (size_t i = 0; i < BUFFER_COUNT(&store->rows, StoredRow); i++)
    free_body(store, BUFFER_ITEMS(&store->rows, StoredRow)[i].value);
  for (size_t i = 0; i < BUFFER_COUNT(&store->shapes, ShapeHeader *); i++)
    memory_free(shapes_of(store)[i]);
  slabs_free(&store->bodies);
  buffer_free(&store->rows);
  buffer_free(&store->shapes);
  index_free(&store->index);
  index_free(&store->shape_index);
  *store = (Store){.seed = store->seed};
}
