/* Arrow's arrays as batches. They are a host's own memory, and are trusted. */
#ifndef WEIR_FORMAT_ARROW_IMPORT_H
#define WEIR_FORMAT_ARROW_IMPORT_H

#include "format/columnar/read.h"
#include "weir_arrow.h"

typedef enum Storage {
  STORED_FIXED,   /* so many bytes each, or a bit; for a list, so many elements */
  STORED_OFFSETS, /* of so many bytes each */
  STORED_VIEWS,
} Storage;

/* How the values of a type are stored. */
typedef struct ArrowColumn {
  ColumnType *type;
  Storage storage;
  int64_t width;
  bool counts_milliseconds;    /* a date does */
  struct ArrowColumn *indices; /* into a dictionary, which has the values; or NULL */
  struct ArrowColumn *children;
} ArrowColumn;

/* For a schema that is a struct. The result stands on it and on the arena. */
bool arrow_read_schema(ArrowColumn *row, const struct ArrowSchema *schema, Arena *arena,
                       Problem *problem);

/* The cells stand on the array and the arena. False without memory. */
bool arrow_read_cells(const ArrowColumn *column, const struct ArrowArray *array, int64_t first,
                      uint32_t count, Value *cells, BadRows *bad);

#endif
