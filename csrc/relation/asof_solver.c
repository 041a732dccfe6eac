/*
 * An as-of join whose sides have both been deferred. The records of a partition are sorted by keys,
 * time and side, so that each left one follows its match, and the results are then sorted back. So
 * one key may have any number of rows.
 */
#include "relation/join_solver.h"

#include "relation/sort_key.h"
#include "spill/external_sort.h"

typedef enum Phase { PHASE_RIGHT, PHASE_LEFT, PHASE_MATCH, PHASE_WRITE } Phase;

/* It comes before the packed time and the entry, in the item of a record that is to be matched. */
typedef struct Head {
  char ordinal[ORDINAL_BYTES];
  uint32_t keys_length; /* of the start of the record's key */
  uint32_t input;
} Head;

typedef struct Sweep {
  Phase phase;
  ExternalSort records, results;
  Buffer key, item;
  Buffer latest; /* the last right record */
} Sweep;

static const DeferredJoin *join_of(const Desk *desk) {
  return desk->subject;
}

static bool open_sweep(Desk *desk) {
  Sweep *sweep = desk->state;
  sweep->records = sweep->results = (ExternalSort){desk->all->file, .memory = desk->memory / 2};
  return true;
}

static bool add_record(Desk *desk, Sweep *sweep, const Batch *batch, Lane lane, Text entry) {
  const Deferral *deferral = join_of(desk)->deferral;
  Value time = batch->keys[deferral->key_count - 1].cells[lane];
  Head head = {.input = sweep->phase == PHASE_RIGHT ? INPUT_RIGHT : INPUT_LEFT};
  if (head.input == INPUT_RIGHT && !is_time(time))
    return true;
  buffer_clear(&sweep->key);
  buffer_clear(&sweep->item);
  for (uint32_t i = 0; i < deferral->key_count; i++) {
    head.keys_length = (uint32_t)sweep->key.length;
    sort_key_append(&sweep->key, batch->keys[i].cells[lane], false);
  }
  memcpy(head.ordinal, sort_record_key(desk->records[lane]).bytes, ORDINAL_BYTES);
  buffer_append(&sweep->item, &head, sizeof head);
  packer_pack_value(deferral->packer, time, &sweep->item);
  buffer_append(&sweep->item, entry.bytes, entry.length);
  return sweep->key.failed || sweep->item.failed
             ? problem_no_memory(&desk->problem)
             : external_sort_add(&sweep->records, buffer_text(&sweep->key),
                                 buffer_text(&sweep->item), &desk->problem);
}

/* The sort is stable, so right records come before left ones of the same time. */
static bool load(Desk *desk, Sweep *sweep) {
  Batch batch;
  Text entries[DESK_RECORDS];
  int input = sweep->phase == PHASE_RIGHT ? INPUT_RIGHT : INPUT_LEFT;
  if (!deferral_read(join_of(desk)->deferral, desk, input, &batch, entries))
    return false;
  for (uint32_t i = 0; i < desk->count; i++) {
    if (!add_record(desk, sweep, &batch, (Lane)i, entries[i]))
      return false;
  }
  if (desk->count == 0)
    sweep->phase = input == INPUT_RIGHT ? PHASE_LEFT : PHASE_MATCH;
  return true;
}

typedef struct Parts {
  Head head;
  Text keys, entry;
  Value time;
} Parts;

static Parts take_apart(const Desk *desk, const char *record) {
  Text item = sort_record_item(record);
  Parts parts;
  memcpy(&parts.head, item.bytes, sizeof parts.head);
  parts.keys = (Text){sort_record_key(record).bytes, parts.head.keys_length};
  const char *entry =
      packer_unpack_cells(join_of(desk)->deferral->packer, item.bytes + sizeof(Head), NULL,
                          &(Column *){&(Column){.cells = &parts.time}}, 1, 0);
  parts.entry = text_after(item, (size_t)(entry - item.bytes));
  return parts;
}

static Text find_match(const Desk *desk, const Sweep *sweep, const Parts *left) {
  if (sweep->latest.length == 0 || !is_time(left->time))
    return (Text){0};
  Parts right = take_apart(desk, sweep->latest.bytes);
  return text_equal(right.keys, left->keys) &&
                 time_is_within(right.time, left->time, join_of(desk)->within)
             ? entry_read(right.entry).item
             : (Text){0};
}

static bool match_front(Desk *desk, Sweep *sweep) {
  const char *record = sweep->records.front;
  Parts parts = take_apart(desk, record);
  if (parts.head.input == INPUT_RIGHT) {
    buffer_clear(&sweep->latest);
    return buffer_append(&sweep->latest, record, sort_record_size(record)) ||
           problem_no_memory(&desk->problem);
  }
  Text right = find_match(desk, sweep, &parts);
  if (right.length == 0 && join_of(desk)->how == HOW_INNER) {
    ++*join_of(desk)->dropped;
    return true;
  }
  buffer_clear(&sweep->item);
  buffer_append(&sweep->item, parts.entry.bytes, parts.entry.length);
  buffer_append(&sweep->item, right.bytes, right.length);
  return sweep->item.failed
             ? problem_no_memory(&desk->problem)
             : external_sort_add(&sweep->results, (Text){parts.head.ordinal, ORDINAL_BYTES},
                                 buffer_text(&sweep->item), &desk->problem);
}

static bool write_front(Desk *desk, const Sweep *sweep) {
  buffer_append(&desk->result.pending, sweep->results.front,
                sort_record_size(sweep->results.front));
  return desk_write(desk);
}

static Verdict solve_asof(Desk *desk) {
  Sweep *sweep = desk->state;
  if (sweep->phase <= PHASE_LEFT)
    return load(desk, sweep) ? VERDICT_MORE : VERDICT_FAILED;
  bool matches = sweep->phase == PHASE_MATCH;
  ExternalSort *sort = matches ? &sweep->records : &sweep->results;
  if (!external_sort_start(sort, &desk->problem))
    return VERDICT_FAILED;
  for (int i = 0; i < DESK_RECORDS && sort->front != NULL; i++) {
    if (!(matches ? match_front(desk, sweep) : write_front(desk, sweep)) ||
        !external_sort_advance(sort, &desk->problem))
      return VERDICT_FAILED;
  }
  if (sort->front != NULL)
    return VERDICT_MORE;
  external_sort_free(sort);
  sweep->phase = PHASE_WRITE;
  return matches ? VERDICT_MORE : VERDICT_SOLVED;
}

static void close_sweep(Desk *desk) {
  Sweep *sweep = desk->state;
  external_sort_free(&sweep->records);
  external_sort_free(&sweep->results);
  buffer_free(&sweep->key);
  buffer_free(&sweep->item);
  buffer_free(&sweep->latest);
}

const Solver asof_solver = {sizeof(Sweep), open_sweep, solve_asof, close_sweep};
