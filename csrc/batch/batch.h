/*
 * Up to BATCH_LANES items, stored by column. Each item has a lane, and a selection lists the lanes
 * that still count. A Batch is only a view, to be copied and narrowed freely: its cells belong to
 * the stage that made them, and last until that stage is asked for more.
 */
#ifndef WEIR_BATCH_BATCH_H
#define WEIR_BATCH_BATCH_H

#include "batch/shape.h"

enum { BATCH_LANES = 1024 };

typedef uint16_t Lane;

typedef struct Selection {
  const Lane *lanes; /* ascending */
  uint32_t count;
} Selection;

/* A reader leaves a column undecoded until some stage asks for its cells. */
typedef struct Column {
  Value *cells;                    /* by lane; only selected lanes need hold a value */
  void (*decode)(struct Column *); /* fills `cells` and cannot fail; NULL once they are filled */
  const void *source;              /* for `decode` */
  uint32_t number;                 /* for `decode` */
  bool is_full;                    /* it is known, without decoding, that no cell is absent */
  Selection wanted; /* if it has `lanes`, `decode` fills only those, and a copy may have fewer */
} Column;

/* What a selector gave for each lane, for the stage that asked for it. */
typedef struct Key {
  const Value *cells;
  bool untyped; /* read straight from an untyped field */
} Key;

/* Where the lanes came from: lane i began on line `first_line + lines[i]` of `file`. */
typedef struct Origin {
  const char *file; /* NULL if from no file */
  int64_t first_line;
  const uint32_t *lines; /* NULL if there are no lines */
} Origin;

typedef struct Batch {
  const Shape *shape; /* of every item; or NULL, and the one column holds the items themselves */
  Column *const *columns;
  uint32_t size; /* every lane is less than this */
  Selection selection;
  const Key *keys;
  uint32_t key_count;
  Origin origin;
  uint32_t original; /* if its one lane was read from a loose item, the place of that; or 0 */
} Batch;

static inline const Value *column_cells(Column *column) {
  if (column->decode != NULL) {
    column->decode(column);
    column->decode = NULL;
  }
  return column->cells;
}

/* The lanes 0 to `count` - 1. */
Selection selection_all(uint32_t count);

static inline Selection selection_of_lane(Lane lane) {
  return (Selection){selection_all(0).lanes + lane, 1};
}

static inline bool selection_is_dense(Selection selection) {
  return selection.count > 0 && selection.lanes[selection.count - 1] == selection.count - 1;
}

/* Takes up to `count` lanes off the front of `*selection`. */
static inline Selection selection_take(Selection *selection, size_t count) {
  Selection front = {selection->lanes,
                     count < selection->count ? (uint32_t)count : selection->count};
  selection->lanes += front.count;
  selection->count -= front.count;
  return front;
}

/* How many of the selected lanes are less than `limit`. */
uint32_t selection_count_below(Selection selection, uint32_t limit);

/* How many of the selected lanes say yes, before the first that says no. */
uint32_t key_count_leading_yes(Key key, Selection selection);

/* A column of `size` cells that are still to be set. NULL without memory. */
Column *column_new(Arena *arena, uint32_t size);

/* Starts a batch of `size` lanes, all selected, with new columns. False without memory. */
bool batch_new(Batch *batch, Arena *arena, const Shape *shape, uint32_t size);

/* The same for a batch that has only keys. Returns their cells, as columns; NULL without memory. */
Column **batch_new_keys(Batch *batch, Arena *arena, uint32_t key_count, uint32_t size);

/* Has the columns that can do so decode only the lanes now selected. False without memory. */
bool batch_want_selected(Batch *batch, Arena *arena);

/* Decodes those columns, so that no other thread has to. */
void batch_decode_wanted(const Batch *batch);

static inline uint32_t batch_width(const Batch *batch) {
  return batch->shape == NULL ? 1 : batch->shape->count;
}

/* The item in a lane as far as its type goes: for rows, a record that is not to be looked into. */
static inline Value batch_glance(const Batch *batch, Lane lane) {
  return batch->shape == NULL ? column_cells(batch->columns[0])[lane] : value_record(NULL);
}

/* The line on which a lane began, or 0. */
static inline int64_t batch_line(const Batch *batch, Lane lane) {
  return batch->origin.lines == NULL ? 0 : batch->origin.first_line + batch->origin.lines[lane];
}

/* One item as a value, which still stands on the batch's memory. False without memory. */
bool batch_item(const Batch *batch, Lane lane, Arena *arena, Value *item);

/* The selected items as values, by lane. NULL without memory. */
const Value *batch_items(const Batch *batch, Arena *arena);

/* Whether some selected row lacks a field of the shape. */
bool batch_has_absent_cell(const Batch *batch);

#endif
