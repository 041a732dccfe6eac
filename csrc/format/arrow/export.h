/* Batches as Arrow's arrays. What is handed out owns its memory, and any thread may release it. */
#ifndef WEIR_FORMAT_ARROW_EXPORT_H
#define WEIR_FORMAT_ARROW_EXPORT_H

#include "format/columnar/layout.h"
#include "weir_arrow.h"

/* The values of one type so far. */
typedef struct Builder {
  ColumnType *type;
  struct Builder *children;
  int64_t length, nulls;
  Buffer validity, offsets, data;
} Builder;

/* A zeroed one is to have its layout opened. The first array's rows decide the types. */
typedef struct ArrowExport {
  Layout layout;
  Builder rows;
  bool has_failed; /* it may have a part of a row, and is of no more use */
  Arena fixed, scratch;
} ArrowExport;

/* Takes some first lanes, and says how many. If none, or if it has failed, the next has the
 * problem. */
uint32_t arrow_export_add(ArrowExport *export, const Batch *batch, Problem *problem);

bool arrow_export_is_full(const ArrowExport *export);

/* Before the next two, whenever it is full or the rows have ended. False without memory. */
bool arrow_export_settle(ArrowExport *export);

/* These are false without memory. The second takes the rows so far. */
bool arrow_write_schema(const ColumnType *row, struct ArrowSchema *schema);
bool arrow_export_take(ArrowExport *export, struct ArrowArray *array);

void arrow_export_free(ArrowExport *export);

/* The bytes of a value of a scalar type; 0 for a bit, or where that varies. */
size_t arrow_width(const ColumnType *type);

#endif
