/*
 * A right side that no split can make smaller, as when one key has most of the rows, is loaded a
 * chunk at a time, and the left side is read once for each chunk.
 */
#include "relation/join_solver.h"

#include "relation/packed_scalar.h"

#define AFTER_ALL_LEFT ((uint64_t)1 << 63)

enum { RESULTS_FOR_A_STEP = 1 << 10 };

typedef enum Phase { PHASE_LOAD, PHASE_PROBE, PHASE_LONE_RIGHT } Phase;

typedef struct Chunk {
  Phase phase;
  JoinTable table;
  Buffer ordinals;  /* of its rows */
  bool has_earlier; /* chunks */
  Buffer matched;   /* a bit for each left record, in any chunk so far */
  size_t passed;    /* left records, or then right rows */
  /* the left records in hand */
  Text entries[DESK_RECORDS];
  uint32_t firsts[DESK_RECORDS];
  uint32_t done, count;
} Chunk;

static const DeferredJoin *join_of(const Desk *desk) {
  return desk->subject;
}

static bool open_chunk(Desk *desk) {
  ((Chunk *)desk->state)->table.keys = key_table_new(join_of(desk)->deferral->key_count);
  return true;
}

static bool is_last_chunk(const Desk *desk) {
  return tape_reader_is_done(&desk->readers[INPUT_RIGHT]);
}

static Verdict load(Desk *desk, Chunk *chunk) {
  Batch batch;
  How how = join_of(desk)->how;
  if (!deferral_read(join_of(desk)->deferral, desk, INPUT_RIGHT, &batch, chunk->entries))
    return VERDICT_FAILED;
  for (uint32_t i = 0; i < desk->count; i++) {
    uint64_t ordinal = record_ordinal(desk->records[i]);
    chunk->entries[i] = entry_read(chunk->entries[i]).item;
    if (how_keeps_lone_right(how))
      buffer_append(&chunk->ordinals, &ordinal, sizeof ordinal);
  }
  RightLanes lanes = {batch.keys, batch.selection,
                      .items = how_only_filters(how) ? NULL : chunk->entries};
  if (chunk->ordinals.failed || !join_table_add(&chunk->table, &lanes))
    return desk_out_of_memory(desk);
  bool is_full = join_table_size(&chunk->table) + chunk->ordinals.length > desk->memory;
  if (is_full && !is_last_chunk(desk) && !chunk->has_earlier && chunk->table.keys.count > 1 &&
      !desk->partition.is_lopsided && desk_may_split(desk))
    return VERDICT_TOO_LARGE;
  if (is_full || is_last_chunk(desk))
    chunk->phase = PHASE_PROBE;
  return VERDICT_MORE;
}

static bool read_left(Desk *desk, Chunk *chunk) {
  Batch batch;
  if (!deferral_read(join_of(desk)->deferral, desk, INPUT_LEFT, &batch, chunk->entries))
    return false;
  join_table_find(&chunk->table, batch.keys, batch.selection, chunk->firsts);
  chunk->done = 0;
  chunk->count = desk->count;
  return true;
}

/* Notes whether the left record in hand has a match here, and says whether it has had any. */
static bool note_match(const Desk *desk, Chunk *chunk, bool matches) {
  if (is_last_chunk(desk) && !chunk->has_earlier)
    return matches;
  if (chunk->passed / 8 == chunk->matched.length && !buffer_append_byte(&chunk->matched, 0))
    return matches;
  unsigned char *bits = (unsigned char *)chunk->matched.bytes + chunk->passed / 8;
  *bits |= (unsigned char)(matches << chunk->passed % 8);
  return (*bits >> chunk->passed % 8 & 1) != 0;
}

static bool give_left(Desk *desk, const Chunk *chunk, Text right) {
  Buffer *pending = &desk->result.pending;
  Text ordinal = {sort_record_key(desk->records[chunk->done]).bytes, ORDINAL_BYTES};
  size_t start = sort_record_begin(pending, ordinal);
  buffer_append(pending, chunk->entries[chunk->done].bytes, chunk->entries[chunk->done].length);
  buffer_append(pending, right.bytes, right.length);
  return sort_record_end(pending, start);
}

/* Gives the next result of the left record in hand, if it has one. False without memory. */
static bool probe_one(Desk *desk, Chunk *chunk, int64_t *dropped) {
  How how = join_of(desk)->how;
  uint32_t *first = &chunk->firsts[chunk->done], row = *first;
  bool has_matched = note_match(desk, chunk, row != JOIN_NONE), is_given = true;
  if (row != JOIN_NONE && !how_only_filters(how)) {
    chunk->table.matched.bytes[row] = true;
    *first = join_table_row(&chunk->table, row)->next;
    is_given = give_left(desk, chunk, join_table_item(&chunk->table, row));
    if (*first != JOIN_NONE)
      return is_given;
  } else if (is_last_chunk(desk)) {
    if (has_matched ? how == HOW_SEMI : how == HOW_ANTI || how_pads_left(how))
      is_given = give_left(desk, chunk, (Text){0});
    else
      *dropped += !has_matched || how == HOW_ANTI;
  }
  chunk->done++;
  chunk->passed++;
  return is_given && !chunk->matched.failed;
}

static Verdict probe(Desk *desk, Chunk *chunk) {
  int64_t dropped = 0;
  if (chunk->done == chunk->count && !read_left(desk, chunk))
    return VERDICT_FAILED;
  for (int i = 0; i < RESULTS_FOR_A_STEP && chunk->done < chunk->count; i++) {
    if (!probe_one(desk, chunk, &dropped))
      return desk_out_of_memory(desk);
    if (!desk_write(desk))
      return VERDICT_FAILED;
  }
  *join_of(desk)->dropped += dropped;
  if (chunk->count == 0) {
    chunk->phase = PHASE_LONE_RIGHT;
    chunk->passed = 0;
  }
  return VERDICT_MORE;
}

static Verdict give_lone_right(Desk *desk, Chunk *chunk) {
  static const char nil[] = {0, TAG_NIL};
  size_t count = BUFFER_COUNT(&chunk->ordinals, uint64_t);
  for (int i = 0; i < RESULTS_FOR_A_STEP && chunk->passed < count; i++, chunk->passed++) {
    if (chunk->table.matched.bytes[chunk->passed])
      continue;
    uint64_t ordinal = BUFFER_ITEMS(&chunk->ordinals, uint64_t)[chunk->passed];
    size_t start = result_begin(&desk->result, AFTER_ALL_LEFT + ordinal);
    entry_append(&desk->result.pending,
                 (Entry){.item = {nil, sizeof nil},
                         .extra = join_table_item(&chunk->table, (uint32_t)chunk->passed)});
    if (!sort_record_end(&desk->result.pending, start))
      return desk_out_of_memory(desk);
  }
  if (chunk->passed < count)
    return VERDICT_MORE;
  if (is_last_chunk(desk))
    return VERDICT_SOLVED;
  join_table_free(&chunk->table);
  buffer_clear(&chunk->ordinals);
  chunk->phase = PHASE_LOAD;
  chunk->has_earlier = true;
  chunk->passed = 0;
  desk_rewind(desk, INPUT_LEFT);
  return desk_shelve(desk) ? VERDICT_MORE : VERDICT_FAILED;
}

static Verdict solve_join(Desk *desk) {
  Chunk *chunk = desk->state;
  if (chunk->phase == PHASE_LOAD)
    return load(desk, chunk);
  return chunk->phase == PHASE_PROBE ? probe(desk, chunk) : give_lone_right(desk, chunk);
}

static void close_chunk(Desk *desk) {
  Chunk *chunk = desk->state;
  join_table_free(&chunk->table);
  buffer_free(&chunk->ordinals);
  buffer_free(&chunk->matched);
}

const Solver join_solver = {sizeof(Chunk), open_chunk, solve_join, close_chunk};
