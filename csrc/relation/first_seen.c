/* The solvers for distinct and for top, which ask only where each key was first seen. */
#include "relation/deferral.h"

typedef struct FirstSeen {
  KeyTable keys;
  Buffer ordinals; /* of each key's first record */
} FirstSeen;

static bool open_first_seen(Desk *desk) {
  FirstSeen *seen = desk->state;
  seen->keys = key_table_new(((const Deferral *)desk->subject)->key_count);
  seen->keys.packs_rows = true;
  return true;
}

static Verdict step(Desk *desk, bool gives_all) {
  FirstSeen *seen = desk->state;
  Batch batch;
  Text entries[DESK_RECORDS];
  uint32_t ids[DESK_RECORDS];
  if (!deferral_read(desk->subject, desk, 0, &batch, entries))
    return VERDICT_FAILED;
  if (!key_table_add(&seen->keys, batch.keys, batch.selection, NULL, ids))
    return desk_out_of_memory(desk);
  for (uint32_t i = 0; i < desk->count; i++) {
    const char *ordinal = sort_record_key(desk->records[i]).bytes;
    bool is_first = ids[i] == seen->ordinals.length / ORDINAL_BYTES;
    if (is_first && !buffer_append(&seen->ordinals, ordinal, ORDINAL_BYTES))
      return desk_out_of_memory(desk);
    if (!is_first && !gives_all)
      continue;
    Buffer *pending = &desk->result.pending;
    size_t start = sort_record_begin(pending, (Text){ordinal, ORDINAL_BYTES});
    if (gives_all)
      buffer_append(pending, seen->ordinals.bytes + (size_t)ids[i] * ORDINAL_BYTES, ORDINAL_BYTES);
    buffer_append(pending, entries[i].bytes, entries[i].length);
    if (!sort_record_end(pending, start))
      return desk_out_of_memory(desk);
  }
  if (tape_reader_is_done(&desk->readers[0]))
    return VERDICT_SOLVED;
  bool is_over = key_table_size(&seen->keys) + seen->ordinals.length > desk->memory;
  return is_over && seen->keys.count > 1 && desk_may_split(desk) ? VERDICT_TOO_LARGE : VERDICT_MORE;
}

static Verdict give_firsts(Desk *desk) {
  return step(desk, false);
}

static Verdict give_all(Desk *desk) {
  return step(desk, true);
}

static void close_first_seen(Desk *desk) {
  key_table_free(&((FirstSeen *)desk->state)->keys);
  buffer_free(&((FirstSeen *)desk->state)->ordinals);
}

const Solver first_entries_solver = {sizeof(FirstSeen), open_first_seen, give_firsts,
                                     close_first_seen};
const Solver grouped_entries_solver = {sizeof(FirstSeen), open_first_seen, give_all,
                                       close_first_seen};
