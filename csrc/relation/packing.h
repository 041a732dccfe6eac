/*
 * Items as compact bytes, and back. A cell is a tag byte and its content, and a shape is a number
 * that only the same Packer can read. Of an opaque value only the place is kept. So packed items
 * hold no pointer, and may be moved, or written to a file. A zeroed Packer is empty.
 */
#ifndef WEIR_RELATION_PACKING_H
#define WEIR_RELATION_PACKING_H

#include "base/buffer.h"
#include "batch/batch.h"
#include "batch/shape_set.h"

/* Holds a few megabytes at most: shapes that come after that are spelled out in each item. */
typedef struct Packer {
  ShapeSet shapes;
  bool is_sealed; /* the owner sets this: it gains no more shapes, so threads may share it */
} Packer;

/* These leave failure to the flag of `bytes`. An item of a batch is its prefix, then its cells. */
void packer_pack_prefix(Packer *packer, const Shape *shape, Buffer *bytes);
void packer_pack_cells(Packer *packer, const Batch *batch, Lane lane, Buffer *bytes);
void packer_pack_value(Packer *packer, Value value, Buffer *bytes);

/*
 * The cells of each selected lane, which takes no Packer if all are there and are scalars. NULL if
 * they are not, or without memory.
 */
Text *pack_flat_rows(const Batch *batch, Arena *arena);

/* Appends one item. A record reads back as a row of a batch. False without memory. */
bool packer_pack_item(Packer *packer, Value item, Buffer *bytes);

/*
 * Makes a batch of the first of `count` items, 1 to BATCH_LANES, and of as many of the next as
 * have its shape; `batch->size` tells how many. It stands on their bytes, the packer and the
 * arena. False without memory.
 */
bool packer_unpack_batch(const Packer *packer, const char *const *items, uint32_t count,
                         Arena *arena, Batch *batch);

/* The same for one item, as a value. */
bool packer_unpack_item(const Packer *packer, const char *bytes, Arena *arena, Value *item);

/* Reads an item into a lane of a batch that has its shape. False without memory. */
bool packer_unpack_lane(const Packer *packer, const char *item, Arena *arena, const Batch *batch,
                        Lane lane);

/* Reads values into a lane of these columns. Returns the place after them; NULL without memory. */
const char *packer_unpack_cells(const Packer *packer, const char *at, Arena *arena,
                                Column *const *columns, uint32_t count, Lane lane);

/* Whether the item is itself an opaque value. */
bool packed_is_opaque(const char *bytes);

/* Leaves the packer empty and fit for use. */
void packer_free(Packer *packer);

#endif
