/*
 * The key of an input's record is its ordinal, then its hash. A desk takes partitions from the
 * common list, and keeps those that its own splits make. It works in slices of time, so that the
 * run can pause or end between them.
 */
#include "spill/partitions.h"

#include <uv.h>

#include "base/memory.h"

enum {
  SPLIT_BITS = 6, /* the most that one split uses */
  FIRST_PARTITIONS = 1 << SPLIT_BITS,
  HASH_BYTES = 4,
  LEAST_DESK_MEMORY = 1 << 14,
  OWN_SLICE = 500000, /* nanoseconds */
  WORKER_SLICE = 10000000,
};

Tape *partitions_begin_record(Partitions *all, int input, uint32_t hash, uint64_t ordinal,
                              size_t *start) {
  if (all->list == NULL) {
    all->list = memory_zeroed(FIRST_PARTITIONS, sizeof *all->list);
    all->block = tape_block_size(all->memory / 16, FIRST_PARTITIONS);
    if (all->list == NULL)
      return NULL;
  }
  enum { FETCHED_AHEAD = 192 }; /* the processor cannot follow so many tapes */
  char key[ORDINAL_BYTES + HASH_BYTES];
  write_in_order(write_in_order(key, ordinal, ORDINAL_BYTES), hash, HASH_BYTES);
  Tape *tape = &all->list[hash % FIRST_PARTITIONS].inputs[input];
  const char *end = buffer_reserve(&tape->pending, FETCHED_AHEAD);
  if (end == NULL)
    return NULL;
  __builtin_prefetch(end + FETCHED_AHEAD - CACHE_LINE, 1);
  __builtin_prefetch(end + FETCHED_AHEAD, 1);
  *start = sort_record_begin(&tape->pending, (Text){key, sizeof key});
  return tape;
}

bool partitions_end_record(Partitions *all, Tape *tape, size_t start, Problem *problem) {
  if (!sort_record_end(&tape->pending, start))
    return problem_no_memory(problem);
  return tape->pending.length < all->block || tape_write(tape, all->file, 1, problem);
}

static bool end_inputs(Partition *partitions, size_t count, SpillFile *file, Problem *problem) {
  for (size_t i = 0; i < count * PARTITION_INPUTS; i++) {
    if (!tape_end(&partitions[i / PARTITION_INPUTS].inputs[i % PARTITION_INPUTS], file, problem))
      return false;
  }
  return true;
}

static void free_inputs(Partition *partitions, size_t count) {
  for (size_t i = 0; i < count * PARTITION_INPUTS; i++)
    tape_free(&partitions[i / PARTITION_INPUTS].inputs[i % PARTITION_INPUTS]);
}

/* A desk */

static size_t block_of(const Desk *desk) {
  return tape_block_size(desk->memory, 32);
}

bool desk_read(Desk *desk, int input) {
  desk->count = DESK_RECORDS;
  return tape_reader_take(&desk->readers[input], desk->records, &desk->count, &desk->problem);
}

void desk_rewind(Desk *desk, int input) {
  tape_reader_start(&desk->readers[input], &desk->partition.inputs[input], desk->all->file,
                    block_of(desk));
}

bool desk_shelve(Desk *desk) {
  return tape_shelve(&desk->result, desk->all->file, &desk->results, &desk->problem);
}

bool desk_write(Desk *desk) {
  return tape_write(&desk->result, desk->all->file, block_of(desk), &desk->problem);
}

static void stop_solving(Desk *desk) {
  if (desk->is_solving)
    desk->all->solver->close(desk);
  desk->is_solving = false;
  tape_erase(&desk->result, desk->all->file);
}

static bool take_partition(Desk *desk) {
  Partitions *all = desk->all;
  for (int input = 0; input < PARTITION_INPUTS; input++)
    tape_erase(&desk->partition.inputs[input], all->file);
  if (desk->waiting.length > 0) {
    desk->waiting.length -= sizeof(Partition);
    memcpy(&desk->partition, desk->waiting.bytes + desk->waiting.length, sizeof(Partition));
  } else {
    size_t number = all->taken++;
    desk->has_ended = number >= FIRST_PARTITIONS;
    if (desk->has_ended)
      return true;
    desk->partition = all->list[number];
    desk->partition.bits = SPLIT_BITS;
    all->list[number] = (Partition){0};
  }
  if (desk->partition.inputs[0].size == 0 && desk->partition.inputs[1].size == 0)
    return true;
  for (int input = 0; input < PARTITION_INPUTS; input++)
    desk_rewind(desk, input);
  memset(desk->state, 0, all->solver->size);
  desk->is_solving = true;
  return all->solver->open(desk) || problem_no_memory(&desk->problem);
}

/* Makes enough parts for each to be under half of what was read before it proved too large. */
static bool begin_split(Desk *desk) {
  int64_t parts = 2 * desk->partition.inputs[0].size / desk->readers[0].passed;
  desk->new_bits = 1;
  while (desk->new_bits < SPLIT_BITS && (int64_t)1 << desk->new_bits < parts &&
         desk->partition.bits + desk->new_bits < PARTITION_HASH_BITS)
    desk->new_bits++;
  Partition part = {.bits = desk->partition.bits + desk->new_bits};
  for (int i = 0; i < 1 << desk->new_bits; i++) {
    if (!buffer_append(&desk->waiting, &part, sizeof part))
      return problem_no_memory(&desk->problem);
  }
  desk->is_splitting = true;
  desk->input = 0;
  for (int input = 0; input < PARTITION_INPUTS; input++)
    desk_rewind(desk, input);
  return true;
}

static bool go_on_splitting(Desk *desk) {
  size_t count = (size_t)1 << desk->new_bits, block = tape_block_size(desk->memory / 4, count);
  Partition *parts =
      BUFFER_ITEMS(&desk->waiting, Partition) + BUFFER_COUNT(&desk->waiting, Partition) - count;
  if (!desk_read(desk, desk->input))
    return false;
  for (uint32_t i = 0; i < desk->count; i++) {
    const char *record = desk->records[i];
    uint64_t hash = read_in_order(sort_record_key(record).bytes + ORDINAL_BYTES, HASH_BYTES);
    Tape *tape = &parts[(hash >> desk->partition.bits) % count].inputs[desk->input];
    buffer_append(&tape->pending, record, sort_record_size(record));
    if (!tape_write(tape, desk->all->file, block, &desk->problem))
      return false;
  }
  if (desk->count > 0)
    return true;
  if (!end_inputs(parts, count, desk->all->file, &desk->problem))
    return false;
  for (size_t i = 0; i < count; i++)
    parts[i].is_lopsided = parts[i].inputs[0].size > desk->partition.inputs[0].size / 8 * 7;
  desk->is_splitting = ++desk->input < PARTITION_INPUTS;
  return true;
}

static bool take_step(Desk *desk) {
  if (desk->is_splitting)
    return go_on_splitting(desk);
  if (!desk->is_solving)
    return take_partition(desk);
  arena_reset_to_fit(&desk->arena, desk->memory);
  Verdict verdict = desk->all->solver->step(desk);
  if (verdict == VERDICT_MORE)
    return desk_write(desk);
  if (verdict == VERDICT_FAILED || (verdict == VERDICT_SOLVED && !desk_shelve(desk)))
    return false;
  stop_solving(desk);
  return verdict == VERDICT_SOLVED || begin_split(desk);
}

static bool is_at_work(const Desk *desk) {
  return !desk->has_ended && !desk->has_failed;
}

static void work_for(Desk *desk, uint64_t nanoseconds) {
  for (uint64_t end = uv_hrtime() + nanoseconds; is_at_work(desk) && uv_hrtime() < end;)
    desk->has_failed = !take_step(desk);
}

static void run_desk(Job *job) {
  work_for((Desk *)job, WORKER_SLICE);
}

/* All desks */

static bool open_desks(Partitions *all, Problem *problem) {
  if (!end_inputs(all->list, FIRST_PARTITIONS, all->file, problem))
    return false;
  all->workers = all->threads > 1 ? workers_new(all->threads - 1) : NULL;
  all->threads = all->workers != NULL ? all->threads : 1;
  all->desks = memory_zeroed(all->threads, sizeof *all->desks);
  size_t share = all->memory / all->threads;
  bool are_made = all->desks != NULL;
  for (size_t i = 0; are_made && i < all->threads; i++) {
    all->desks[i] = (Desk){.job.run = run_desk,
                           .all = all,
                           .subject = all->subject,
                           .state = memory_alloc(all->solver->size),
                           .memory = share > LEAST_DESK_MEMORY ? share : LEAST_DESK_MEMORY};
    are_made = all->desks[i].state != NULL;
  }
  return are_made || problem_no_memory(problem);
}

static void close_desks(Partitions *all) {
  workers_free(all->workers);
  for (size_t i = 0; all->desks != NULL && i < all->threads; i++) {
    Desk *desk = &all->desks[i];
    stop_solving(desk);
    free_inputs(&desk->partition, 1);
    free_inputs(BUFFER_ITEMS(&desk->waiting, Partition), BUFFER_COUNT(&desk->waiting, Partition));
    for (int input = 0; input < PARTITION_INPUTS; input++)
      tape_reader_free(&desk->readers[input]);
    buffer_free(&desk->waiting);
    tapes_free(&desk->results);
    arena_free(&desk->arena);
    memory_free(desk->state);
  }
  memory_free(all->desks);
  all->workers = NULL;
  all->desks = NULL;
}

static bool start_merge(Partitions *all, Problem *problem) {
  for (size_t i = 0; all->desks != NULL && i < all->threads; i++) {
    Buffer *results = &all->desks[i].results;
    if (!buffer_append(&all->merge.tapes, results->bytes, results->length))
      return problem_no_memory(problem);
    buffer_clear(results);
  }
  close_desks(all);
  all->is_solved = true;
  return tape_merge_start(&all->merge, all->file, all->memory / 4, problem);
}

/* The caller works at the first desk. Once that has ended, it waits for a slice of another. */
bool partitions_solve(Partitions *all, Problem *problem) {
  if (all->list == NULL)
    return start_merge(all, problem);
  if (all->desks == NULL && !open_desks(all, problem))
    return false;
  Desk *busy = NULL;
  for (size_t i = 0; i < all->threads; i++) {
    Desk *desk = &all->desks[i];
    desk->is_submitted = desk->is_submitted && !workers_is_done(all->workers, &desk->job);
    if (!desk->is_submitted && desk->has_failed) {
      *problem = desk->problem;
      return false;
    }
    if (i > 0 && !desk->is_submitted && is_at_work(desk)) {
      desk->is_submitted = true;
      workers_submit(all->workers, &desk->job);
    }
    busy = desk->is_submitted ? desk : busy;
  }
  if (is_at_work(&all->desks[0]))
    work_for(&all->desks[0], OWN_SLICE);
  else if (busy != NULL)
    workers_finish(all->workers, &busy->job);
  else
    return start_merge(all, problem);
  return true;
}

void partitions_free(Partitions *all) {
  close_desks(all);
  free_inputs(all->list, all->list != NULL ? FIRST_PARTITIONS : 0);
  memory_free(all->list);
  all->list = NULL;
  tape_merge_free(&all->merge);
}
