/* The option `file` for any format: a column that says which file a row is from. */
#ifndef WEIR_FORMAT_SOURCE_COLUMN_H
#define WEIR_FORMAT_SOURCE_COLUMN_H

#include "format/decoder.h"

/*
 * Takes `inner` over. Its rows gain the column `name` as their last, and other items stay as they
 * are. `*file` is read now and at each restart; NULL gives null. Both texts must outlast all
 * batches. NULL if `inner` is, or without memory.
 */
Decoder *source_column_decoder_new(Decoder *inner, Text name, const char *const *file);

/* The same for one batch of rows, which then stands on both texts. */
bool source_column_add(Batch *batch, Text name, const char *file, Arena *arena, Problem *problem);

#endif
