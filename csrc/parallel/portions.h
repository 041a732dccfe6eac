/*
 * Has workers unpack sorted records into batches, and encode those, a bounded number ahead. The
 * owner fills a portion with the records that come next, submits it, and takes them back in order.
 */
#ifndef WEIR_PARALLEL_PORTIONS_H
#define WEIR_PARALLEL_PORTIONS_H

#include "base/workers.h"
#include "parallel/errands.h"
#include "relation/packing.h"

typedef struct Portion {
  Job job;
  const Packer *packer;
  Encoder *encoder; /* its own, or NULL */
  /* the owner fills these */
  const char *items[BATCH_LANES]; /* records (sort_record.h); once it has run, their items */
  uint32_t count;
  Arena arena;
  /* the result */
  Batch batch;       /* of as many of the first items as have one shape; none without memory */
  Prepared prepared; /* only `encoded` */
  Buffer encoded;
} Portion;

/* Zero it, then set `packer`, which must not change from the first portion on. */
typedef struct Portions {
  const Packer *packer;
  Workers *workers; /* or NULL, and a portion is run when it is taken */
  Portion *ring;
  size_t ring_size;
  size_t submitted, taken;
} Portions;

/* Makes room for portions on so many threads, the caller's among them. None may be under way. */
bool portions_open(Portions *portions, size_t threads);

/* An empty portion, or NULL if there is no room. This ends the one that was taken last. */
Portion *portions_next_free(Portions *portions);

/* Submits that one, which has records. `encoder` is the same every time, or NULL. */
void portions_submit(Portions *portions, const Encoder *encoder);

/* The oldest, once it has run; NULL if there is none. */
Portion *portions_take(Portions *portions);

/* Ends the workers, and leaves no room. */
void portions_free(Portions *portions);

#endif
