/*
 * Has workers make a stage's output, and run errands on it, a bounded number of portions ahead. The
 * owner notes in a portion what is to come next, submits it, and takes them back in order.
 */
#ifndef WEIR_PARALLEL_PORTIONS_H
#define WEIR_PARALLEL_PORTIONS_H

#include "base/workers.h"
#include "parallel/errands.h"

/* A batch of a portion. */
typedef struct Serving {
  struct Serving *next;
  Batch batch;
  const Prepared *prepared;
  const void *findings;  /* the maker's own */
  bool takes_no_errands; /* as is so of any batch with keys */
} Serving;

typedef struct Portion Portion;

/*
 * Makes a batch of the portion's items from `done` on, or of the first few of them, in its arena.
 * It runs on any thread. If it is false, the portion has a
 * `problem`.
 */
typedef bool (*PortionMaker)(void *owner, Portion *portion, uint32_t done, Serving *serving);

struct Portion {
  Job job;
  const struct Portions *portions;
  Runner runner;
  /* the owner fills these, as its maker needs them */
  uint32_t count;
  uint32_t first;
  const char *records[BATCH_LANES];
  Arena arena;
  /* the result */
  Serving *servings;
  Problem problem; /* comes after the servings, if it has a code */
};

/* Zero it, then set the first three. */
typedef struct Portions {
  PortionMaker make;
  void *owner;
  size_t threads;   /* that it may start, with the caller's; the owner may lower it until then */
  Workers *workers; /* or NULL, and a portion is run when it is taken */
  Portion *ring;
  size_t ring_size;
  size_t submitted, taken;
} Portions;

/* Makes room for the next portion, which ends the one that was taken last. False without memory. */
bool portions_make_room(Portions *portions);

/* After that: an empty portion, or NULL if enough are under way. */
Portion *portions_next_free(Portions *portions);

/* Submits that one, which has items. */
void portions_submit(Portions *portions, const Errands *errands);

/* The oldest, once it has run; NULL if there is none. */
Portion *portions_take(Portions *portions);

/* Returns once no worker has a portion. */
void portions_wait(Portions *portions);

/* Ends the workers, and leaves no room. */
void portions_free(Portions *portions);

#endif
