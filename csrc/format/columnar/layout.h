/*
 * The columns that a stream of rows is stored in. The first rows decide whatever is not given, so
 * they are held until there are enough of them.
 */
#ifndef WEIR_FORMAT_COLUMNAR_LAYOUT_H
#define WEIR_FORMAT_COLUMNAR_LAYOUT_H

#include "batch/batch.h"
#include "batch/shape_set.h"
#include "format/columnar/write.h"

typedef struct LayoutOptions {
  Value names;       /* an array: the columns, in order; or nil */
  bool drops_others; /* or else a field that is not among those is added, or later refused */
  Typings typings;
  Value carried; /* a record of the types that columns were read with, as in type.h; or nil */
} LayoutOptions;

typedef struct Layout {
  LayoutOptions options;
  ColumnType row;
  uint32_t type_count;
  bool is_settled;
  Buffer rows; /* Values: the records that are held */
  size_t taken;
  ShapeSet shapes;
  Arena held, scratch, fixed;
} Layout;

/* Takes a zeroed Layout, and copies the options. False without memory. */
bool layout_open(Layout *layout, LayoutOptions options);

/* Holds the selected rows, and returns how many; the next has the problem. */
uint32_t layout_add(Layout *layout, const Batch *batch, Problem *problem);

static inline size_t layout_count(const Layout *layout) {
  return BUFFER_COUNT(&layout->rows, Value);
}

/* Fixes the types. False without memory. */
bool layout_settle(Layout *layout);

/*
 * Then gives back the next rows that are held, which fit. They last until the next call. At the end
 * the batch is empty. False without memory.
 */
bool layout_take(Layout *layout, Batch *batch);

/*
 * Of a settled layout: sets the cells of each column for the first rows of a batch, to which it
 * narrows that; NULL for a column that they lack. If there are none, the first has the problem.
 */
bool layout_arrange(Layout *layout, Batch *batch, const Value ***columns, Arena *arena,
                    Problem *problem);

void layout_free(Layout *layout);

#endif
