#include "parallel/portions.h"

#include "base/memory.h"

enum {
  PORTIONS_PER_THREAD = 3,
  FEWEST_PORTIONS = 4, /* fewer are done before threads would pay for their start */
  MOST_IDLE_BYTES = 1 << 20,
};

/* The stages go on with the first errand's output, and with its input only for lanes that exit. */
static void decode_ahead(const Serving *serving) {
  const Pass *pass = serving->prepared != NULL ? &serving->prepared->pass : NULL;
  bool has_output = pass != NULL && pass->survivors != NULL;
  if (has_output)
    batch_decode_wanted(&pass->output);
  if (!has_output || pass->exits.count > 0)
    batch_decode_wanted(&serving->batch);
}

static void run_portion(Job *job) {
  Portion *portion = (Portion *)job;
  const Portions *portions = portion->portions;
  Serving **link = &portion->servings;
  for (uint32_t done = 0; done < portion->count;) {
    Serving *serving = ARENA_NEW(&portion->arena, Serving, 1);
    if (serving == NULL) {
      problem_no_memory(&portion->problem);
      break;
    }
    *serving = (Serving){0};
    if (!portions->make(portions->owner, portion, done, serving))
      break;
    if (!portion->runner.took_long && serving->batch.key_count == 0 && !serving->takes_no_errands)
      serving->prepared = runner_run(&portion->runner, &serving->batch, &portion->arena);
    if (portions->workers != NULL)
      decode_ahead(serving);
    portion->problem.code = PROBLEM_NONE;
    done += serving->batch.size;
    *link = serving;
    link = &serving->next;
  }
  runner_finish(&portion->runner);
}

static bool open_ring(Portions *portions, size_t threads) {
  portions_free(portions);
  portions->workers = threads > 1 ? workers_new(threads - 1) : NULL;
  size_t size = portions->workers != NULL ? threads * PORTIONS_PER_THREAD : 1;
  portions->ring = memory_zeroed(size, sizeof *portions->ring);
  portions->ring_size = portions->ring != NULL ? size : 0;
  return portions->ring != NULL;
}

bool portions_make_room(Portions *portions) {
  if (portions->ring == NULL)
    return open_ring(portions, 1);
  size_t threads = portions->threads;
  if (threads < 2 || portions->taken < FEWEST_PORTIONS || portions->taken < portions->submitted)
    return true;
  portions->threads = 1;
  return open_ring(portions, threads);
}

Portion *portions_next_free(Portions *portions) {
  if (portions->submitted - portions->taken == portions->ring_size)
    return NULL;
  Portion *portion = &portions->ring[portions->submitted % portions->ring_size];
  portion->count = 0;
  portion->servings = NULL;
  portion->problem.code = PROBLEM_NONE;
  arena_reset_to_fit(&portion->arena, MOST_IDLE_BYTES);
  return portion;
}

/* Without workers, the stages may as well do their own errands. */
void portions_submit(Portions *portions, const Errands *errands) {
  Portion *portion = &portions->ring[portions->submitted++ % portions->ring_size];
  portion->job.run = run_portion;
  portion->portions = portions;
  if (portions->workers == NULL)
    return;
  runner_prepare(&portion->runner, errands);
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

void portions_wait(Portions *portions) {
  for (size_t i = portions->taken; portions->workers != NULL && i < portions->submitted; i++)
    workers_finish(portions->workers, &portions->ring[i % portions->ring_size].job);
}

void portions_free(Portions *portions) {
  workers_free(portions->workers);
  for (size_t i = 0; i < portions->ring_size; i++) {
    runner_free(&portions->ring[i].runner);
    arena_free(&portions->ring[i].arena);
  }
  memory_free(portions->ring);
  *portions = (Portions){portions->make, portions->owner, .threads = portions->threads};
}
