/*
 * The pages of one leaf in turn, loaded one ahead. The reader's own thread cuts *slices* of rows
 * off them, which any thread can then decode.
 */
#ifndef WEIR_FORMAT_PARQUET_FEED_H
#define WEIR_FORMAT_PARQUET_FEED_H

#include "format/parquet/page.h"

/* A place in a page, and how many levels there are from it on. Only a nested row spans pages. */
typedef struct Slice {
  const Page *page;
  uint32_t level, value, left;
} Slice;

/* What the feeds of a file share. */
typedef struct Feeding {
  ParquetFile *file;
  Workers *workers; /* or NULL, and a page is loaded when it is needed */
  /* Slices are numbered. One that is cut now has `cutting`, and those before `used` are done with.
   */
  uint64_t cutting, used;
  Buffer header;
} Feeding;

/* Pages that slices may still need, oldest first. After that their memory is used again. */
typedef struct Retired {
  Page *first, *last;
} Retired;

/* Zero it, then set the first two. */
typedef struct Feed {
  Feeding *feeding;
  const Branch *leaf;
  Chunk chunk; /* its offset and its count are what is left */
  Page *dictionary, *page, *last;
  bool has_checked_dictionary;
  bool is_ready; /* the page has been loaded and checked */
  uint32_t level, value;
  Retired pages, dictionaries; /* apart, as they need room for different things */
} Feed;

/* Goes on to a chunk, and begins to load it. */
bool feed_start(Feed *feed, const Chunk *chunk, Problem *problem);

/*
 * Lowers `*rows`, though not below 1, to what is at hand and small enough for one slice, whose
 * values from a dictionary come to about `bytes` at most.
 */
bool feed_measure(Feed *feed, size_t bytes, uint32_t *rows, Problem *problem);

bool feed_cut(Feed *feed, uint32_t rows, Slice *slice, Problem *problem);

/* After the last row of the chunk. */
bool feed_end(Feed *feed, Problem *problem);

/* Checks by their headers alone that the pages of a chunk have as many values as it claims. */
bool feeding_check(Feeding *feeding, const Chunk *chunk, Problem *problem);

/* No worker may have a page of it. */
void feed_free(Feed *feed);

#endif
