#include "relation/group_results.h"

/* The first byte of a result. A Problem's pointers stay good while the stage lasts. */
enum { RESULT_ROW, RESULT_PROBLEM };

enum { BYTES_FOR_A_STEP = 1 << 16 };

static void append_problem(Tape *tape, const Problem *problem) {
  buffer_append_byte(&tape->pending, RESULT_PROBLEM);
  buffer_append(&tape->pending, problem, sizeof *problem);
}

bool group_results_write(Grouping *grouping, RowWriting *writing, Tape *tape, Arena *arena) {
  Batch row;
  uint32_t width = grouping->groups.width + grouping->measure_count;
  Column **columns = batch_new_keys(&row, arena, width, 1);
  size_t end = tape->pending.length + BYTES_FOR_A_STEP;
  while (columns != NULL && writing->done < grouping_count(grouping) &&
         tape->pending.length < end) {
    Problem problem;
    uint32_t group = writing->done++;
    size_t start =
        result_begin(tape, writing->ordinals != NULL ? writing->ordinals[group] : group + 1U);
    if (grouping_fill_row(grouping, group, columns, 0, arena, &problem)) {
      buffer_append_byte(&tape->pending, RESULT_ROW);
      for (uint32_t i = 0; i < width; i++)
        packer_pack_value(writing->packer, columns[i]->cells[0], &tape->pending);
    } else {
      append_problem(tape, &problem);
      writing->done = grouping_count(grouping);
    }
    if (!sort_record_end(&tape->pending, start))
      return false;
  }
  return columns != NULL;
}

bool group_results_read(const Grouping *grouping, const Packer *packer, const char *const *records,
                        uint32_t count, Arena *arena, Batch *rows, Problem *problem) {
  if (!batch_new(rows, arena, grouping->shape, count))
    return problem_no_memory(problem);
  uint32_t filled = 0;
  for (; filled < count; filled++) {
    const char *result = sort_record_item(records[filled]).bytes;
    if (*result == RESULT_PROBLEM) {
      memcpy(problem, result + 1, sizeof *problem);
      break;
    }
    if (packer_unpack_cells(packer, result + 1, arena, rows->columns, grouping->shape->count,
                            (Lane)filled) == NULL)
      return problem_no_memory(problem);
  }
  rows->size = rows->selection.count = filled;
  return filled > 0;
}

/* The solver */

typedef struct Groups {
  Grouping grouping;
  Buffer ordinals;
  Spillway way;
  bool is_shedding, has_shed;
  RowWriting writing;
} Groups;

static bool open_groups(Desk *desk) {
  const DeferredGroups *deferred = desk->subject;
  const Grouping *model = deferred->model;
  Groups *groups = desk->state;
  groups->writing.packer = deferred->deferral->packer;
  groups->way = (Spillway){desk->all->file, deferred->deferral->packer, desk->memory / 4,
                           .longest_list = deferred->longest_list};
  bool is_open = grouping_open(&groups->grouping, model->groups.width, model->measure_count);
  for (uint32_t i = 0; is_open && i < model->measure_count; i++) {
    Measure measure = model->measures[i];
    if (measure.aggregate.form.kind == AGGREGATE_FOLD) {
      measure.aggregate.form = (AggregateForm){.kind = AGGREGATE_LIST, .arity = 1};
      measure.key = deferred->deferral->key_count - 1;
    }
    is_open = grouping_set_measure(&groups->grouping, i, measure);
  }
  return is_open;
}

/* Its key is the ordinal 0 and then its own, so the earliest comes first of all. */
static Verdict blame_lane(Desk *desk, const char *record, Entry entry) {
  char key[2 * ORDINAL_BYTES] = {0};
  if (desk->problem.code == PROBLEM_MEMORY)
    return VERDICT_FAILED;
  desk->problem.file = deferral_file(((const DeferredGroups *)desk->subject)->deferral, entry.file);
  desk->problem.line = entry.line;
  write_in_order(key + ORDINAL_BYTES, record_ordinal(record), ORDINAL_BYTES);
  size_t start = sort_record_begin(&desk->result.pending, (Text){key, sizeof key});
  append_problem(&desk->result, &desk->problem);
  return sort_record_end(&desk->result.pending, start) ? VERDICT_SOLVED : desk_out_of_memory(desk);
}

static Verdict add_records(Desk *desk, Groups *groups) {
  Grouping *grouping = &groups->grouping;
  Batch batch;
  Text entries[DESK_RECORDS];
  if (!deferral_read(((const DeferredGroups *)desk->subject)->deferral, desk, 0, &batch, entries))
    return VERDICT_FAILED;
  uint32_t added = grouping_add(grouping, &batch, NULL, &desk->problem);
  if (added < desk->count)
    return blame_lane(desk, desk->records[added], entry_read(entries[added]));
  for (uint32_t i = 0; i < desk->count; i++) {
    uint64_t ordinal = record_ordinal(desk->records[i]);
    if (grouping->ids[i] == BUFFER_COUNT(&groups->ordinals, uint64_t) &&
        !buffer_append(&groups->ordinals, &ordinal, sizeof ordinal))
      return desk_out_of_memory(desk);
  }
  size_t size = grouping_size(grouping) + groups->ordinals.length;
  size_t values = grouping_sheddable(grouping);
  if (tape_reader_is_done(&desk->readers[0]))
    groups->is_shedding = groups->has_shed;
  else if (size > desk->memory && values > desk->memory / 4)
    groups->is_shedding = groups->has_shed = true;
  else if (size > desk->memory && grouping_count(grouping) > 1 && desk_may_split(desk))
    return VERDICT_TOO_LARGE;
  return VERDICT_MORE;
}

static Verdict solve_groups(Desk *desk) {
  Groups *groups = desk->state;
  Grouping *grouping = &groups->grouping;
  groups->is_shedding = groups->is_shedding && grouping_sheddable(grouping) > 0;
  if (groups->is_shedding)
    return grouping_shed(grouping, &groups->way, &desk->problem) ? VERDICT_MORE : VERDICT_FAILED;
  if (!tape_reader_is_done(&desk->readers[0]))
    return add_records(desk, groups);
  groups->writing.ordinals = BUFFER_ITEMS(&groups->ordinals, uint64_t);
  if (!group_results_write(grouping, &groups->writing, &desk->result, &desk->arena))
    return desk_out_of_memory(desk);
  return groups->writing.done < grouping_count(grouping) ? VERDICT_MORE : VERDICT_SOLVED;
}

static void close_groups(Desk *desk) {
  grouping_free(&((Groups *)desk->state)->grouping);
  buffer_free(&((Groups *)desk->state)->ordinals);
}

const Solver groups_solver = {sizeof(Groups), open_groups, solve_groups, close_groups};
