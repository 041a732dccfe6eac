#include "parallel/portions.h"

#include "base/memory.h"
#include "relation/sort_record.h"

enum { PORTIONS_PER_THREAD = 3, CACHE_LINE = 64 };

static void run_portion(Job *job) {
  Portion *portion = (Portion *)job;
  for (uint32_t i = 0; i < portion->count; i++) {
    __builtin_prefetch(portion->items[i]);
    __builtin_prefetch(portion->items[i] + CACHE_LINE);
  }
  for (uint32_t i = 0; i < portion->count; i++)
    portion->items[i] = sort_record_item(portion->items[i]).bytes;
  Batch *batch = &portion->batch;
  if (!packer_unpack_batch(portion->packer, portion->items, portion->count, &portion->arena, batch))
    *batch = (Batch){0};
  Encoder *encoder = portion->encoder;
  Problem unused;
  if (encoder != NULL && batch->size > 0 &&
      encoder->class->encode(encoder, batch, &portion->encoded, &unused) == batch->size)
    portion->prepared.encoded = buffer_text(&portion->encoded);
}

bool portions_open(Portions *portions, size_t threads) {
  portions_free(portions);
  portions->workers = threads > 1 ? workers_new(threads - 1) : NULL;
  size_t size = portions->workers != NULL ? threads * PORTIONS_PER_THREAD : 1;
  portions->ring = memory_zeroed(size, sizeof *portions->ring);
  portions->ring_size = portions->ring != NULL ? size : 0;
  return portions->ring != NULL;
}

Portion *portions_next_free(Portions *portions) {
  if (portions->submitted - portions->taken == portions->ring_size)
    return NULL;
  Portion *portion = &portions->ring[portions->submitted % portions->ring_size];
  portion->count = 0;
  portion->prepared = (Prepared){0};
  buffer_clear(&portion->encoded);
  arena_reset(&portion->arena);
  return portion;
}

void portions_submit(Portions *portions, const Encoder *encoder) {
  Portion *portion = &portions->ring[portions->submitted++ % portions->ring_size];
  portion->job.run = run_portion;
  portion->packer = portions->packer;
  if (portions->workers == NULL)
    return;
  if (portion->encoder == NULL && encoder != NULL && encoder->class->clone != NULL)
    portion->encoder = encoder->class->clone(encoder);
  workers_submit(portions->workers, &portion->job);
}

Portion *portions_take(Portions *portions) {
  if (portions->taken == portions->submitted)
    return NULL;
  Portion *portion = &portions->ring[portions->taken++ % portions->ring_size];
  if (portions->workers != NULL)
    workers_finish(portions->workers, &portion->job);
  else
    run_portion(&portion->job);
  return portion;
}

void portions_free(Portions *portions) {
  workers_free(portions->workers);
  for (size_t i = 0; i < portions->ring_size; i++) {
    Portion *portion = &portions->ring[i];
    if (portion->encoder != NULL)
      portion->encoder->class->free(portion->encoder);
    arena_free(&portion->arena);
    buffer_free(&portion->encoded);
  }
  memory_free(portions->ring);
  *portions = (Portions){.packer = portions->packer};
}
