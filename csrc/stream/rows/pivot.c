/*
 * The second half of pivot. It takes the rows of a group_by: keys, a name, and a value. Its
 * node has `keys`, the names of the first, and the aggregate's `form`; and for a fold, `blank`.
 *
 * The cells are sorted by their keys, which brings those of a row together, and then the rows by
 * their first cells, which restores their order.
 */
#include "format/cell/scalar_text.h"
#include "relation/aggregate.h"
#include "relation/sort_key.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"
#include "value/error.h"

/* A portion's batch has at most about so many cells. */
enum { CELLS_FOR_A_PORTION = 1 << 16 };

typedef struct Pivot {
  Holding holding;
  uint32_t per;
  KeyTable names; /* the keys' first */
  Buffer fields;
  bool is_untyped; /* the values are */
  Value blank;
  ExternalSort cells; /* each item is its ordinal, its packed keys, its column and its value */
  ExternalSort rows;  /* each item is its packed keys, then columns and values */
  uint64_t seen;
  Buffer key;
  const Shape *shape;
  Arena fixed;
} Pivot;

typedef struct CellHead {
  uint64_t ordinal;
  uint32_t keys_length, column;
} CellHead;

/* Finds or adds the column with this name. False without memory. */
static bool number_column(Pivot *pivot, Value name, uint32_t *column) {
  Field field = {.key = name};
  return key_table_add(&pivot->names, &(Key){.cells = &name}, selection_all(1), NULL, column) &&
         (*column < BUFFER_COUNT(&pivot->fields, Field) ||
          (value_copy(&field.key, &pivot->fixed) &&
           buffer_append(&pivot->fields, &field, sizeof field)));
}

static bool conclude_nothing(Pivot *pivot, AggregateForm form) {
  Aggregate aggregate = aggregate_new(form, false, NULL);
  Problem problem;
  bool is_found = aggregate_grow(&aggregate, 1) &&
                  aggregate_result(&aggregate, 0, &pivot->fixed, &pivot->blank, &problem);
  aggregate_free(&aggregate);
  return is_found;
}

static void open_pivot(Stage *stage, lua_State *L, int node) {
  Pivot *pivot = (Pivot *)stage;
  Value keys = node_list(L, node, "keys");
  uint32_t column = 0;
  holding_open(&pivot->holding, L, node);
  stage->journaling = JOURNAL_ALL;
  stage->reads_only_keys = true;
  pivot->per = keys.length;
  pivot->names = key_table_new(1);
  pivot->cells = pivot->rows = holding_new_sort(&pivot->holding);
  for (uint32_t i = 0; i < keys.length; i++) {
    if (!number_column(pivot, keys.as.items[i], &column))
      error_raise_no_memory(L);
  }
  if (!conclude_nothing(pivot, aggregate_form(node_list(L, node, "form"))))
    error_raise_no_memory(L);
}

/* Input */

static bool find_column(Pivot *pivot, Value name, uint32_t *column, Problem *problem) {
  char digits[NUMBER_TEXT_SIZE];
  if (value_is_missing(name)) {
    name = value_text(text_of("null"));
  } else if (name.type != VALUE_TEXT) {
    size_t length = scalar_format(&name, digits);
    if (length == 0)
      return scalar_refuse(name, "the name of a column", problem);
    name = value_text((Text){digits, length});
  }
  if (!number_column(pivot, name, column))
    return problem_no_memory(problem);
  return *column >= pivot->per ||
         problem_set(problem, PROBLEM_DATA,
                     "the column %s would have the name of a key; rename that",
                     text_excerpt(value_as_text(name)).string);
}

static bool add_cell(Pivot *pivot, const Batch *batch, Lane lane, uint64_t ordinal,
                     Problem *problem) {
  Packer *packer = &pivot->holding.packer;
  Buffer *key = &pivot->key, *item = &pivot->holding.item;
  CellHead head = {.ordinal = ordinal};
  if (!find_column(pivot, batch->keys[pivot->per].cells[lane], &head.column, problem))
    return false;
  buffer_clear(key);
  buffer_clear(item);
  buffer_append_byte(key, 0);
  buffer_append(item, &head, sizeof head);
  for (uint32_t i = 0; i < pivot->per; i++) {
    sort_key_append(key, batch->keys[i].cells[lane], false);
    packer_pack_value(packer, batch->keys[i].cells[lane], item);
  }
  head.keys_length = (uint32_t)(item->length - sizeof head);
  packer_pack_value(packer, value_integer(head.column), item);
  packer_pack_value(packer, batch->keys[pivot->per + 1].cells[lane], item);
  if (key->failed || item->failed)
    return problem_no_memory(problem);
  memcpy(item->bytes, &head, sizeof head);
  return external_sort_add(&pivot->cells, buffer_text(key), buffer_text(item), problem);
}

/* Its input has ended before it gives anything, so it may always spill. */
static bool check_size(Pivot *pivot, Problem *problem) {
  Holding *holding = &pivot->holding;
  size_t size = external_sort_size(&pivot->cells) + external_sort_size(&pivot->rows);
  return holding_check_names(holding, key_table_size(&pivot->names) + pivot->fixed.held, problem) &&
         (size <= holding->budget.memory || holding_open_file(holding, "the cells", problem));
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Pivot *pivot = (Pivot *)stage;
  Problem problem;
  for (uint32_t i = 0; i < pivot->per; i++)
    BUFFER_ITEMS(&pivot->fields, Field)[i].untyped |= batch->keys[i].untyped;
  pivot->is_untyped |= batch->keys[pivot->per + 1].untyped;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    if (!add_cell(pivot, batch, batch->selection.lanes[i], pivot->seen++, &problem))
      return stage_fail_with(stage, L, &problem);
  }
  return check_size(pivot, &problem) ? MOVE_PULL : stage_fail_with(stage, L, &problem);
}

static bool read_blank(Pivot *pivot, lua_State *L, Problem *problem) {
  if (stage_push_field(&pivot->holding.stage, L, "blank") == LUA_TNIL)
    return true;
  Reading reading = {&pivot->fixed, problem, .anchors = NO_ANCHORS};
  return value_read(L, lua_gettop(L), &reading, &pivot->blank) &&
         (value_copy(&pivot->blank, &pivot->fixed) || problem_no_memory(problem));
}

static Move finish_pivot(Stage *stage, lua_State *L) {
  Pivot *pivot = (Pivot *)stage;
  Problem problem;
  uint32_t count = pivot->names.count;
  Field *fields = BUFFER_ITEMS(&pivot->fields, Field);
  if (stage->failed)
    return MOVE_PULL;
  for (uint32_t i = pivot->per; i < count; i++)
    fields[i].untyped = pivot->is_untyped;
  pivot->shape =
      shape_new(&pivot->fixed, &(Shape){SHAPE_ROW, true, count, count, .fields = fields});
  if (pivot->shape == NULL)
    return stage_fail_no_memory(stage, L);
  return read_blank(pivot, L, &problem) && external_sort_start(&pivot->cells, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(stage, L, &problem);
}

/* Output */

/* Makes a row of the cells at the front, and counts them. */
static bool gather_row(Pivot *pivot, int *count, Problem *problem) {
  ExternalSort *cells = &pivot->cells;
  Buffer *key = &pivot->key, *row = &pivot->holding.item;
  char ordinal[ORDINAL_BYTES] = {0};
  buffer_clear(key);
  buffer_clear(row);
  if (!buffer_append(key, sort_record_key(cells->front).bytes,
                     sort_record_key(cells->front).length))
    return problem_no_memory(problem);
  for (; cells->front != NULL && text_equal(sort_record_key(cells->front), buffer_text(key));
       ++*count) {
    Text item = sort_record_item(cells->front);
    CellHead head;
    memcpy(&head, item.bytes, sizeof head);
    if (row->length == 0)
      write_in_order(ordinal, head.ordinal, ORDINAL_BYTES);
    item = text_after(item, sizeof head + (row->length == 0 ? 0 : head.keys_length));
    if (!buffer_append(row, item.bytes, item.length))
      return problem_no_memory(problem);
    if (!external_sort_advance(cells, problem))
      return false;
  }
  return external_sort_add(&pivot->rows, (Text){ordinal, sizeof ordinal}, buffer_text(row),
                           problem);
}

static bool has_more(const Holding *holding) {
  return ((const Pivot *)holding)->rows.front != NULL;
}

static bool fill(Holding *holding, Portion *portion, Problem *problem) {
  Pivot *pivot = (Pivot *)holding;
  size_t bytes = 0, most = CELLS_FOR_A_PORTION / pivot->shape->count + 1;
  while (portion->count < BATCH_LANES && portion->count < most && bytes < holding->portion_size &&
         has_more(holding)) {
    if (!portion_copy_record(portion, pivot->rows.front, &bytes, problem) ||
        !external_sort_advance(&pivot->rows, problem))
      return false;
  }
  return true;
}

static bool spread_row(const Pivot *pivot, Text item, const Batch *batch, Lane lane,
                       Portion *portion) {
  const Packer *packer = &pivot->holding.packer;
  Value column, cell;
  Column *pair[] = {&(Column){.cells = &column}, &(Column){.cells = &cell}};
  for (uint32_t i = pivot->per; i < pivot->shape->count; i++)
    batch->columns[i]->cells[lane] = value_nil();
  const char *at =
      packer_unpack_cells(packer, item.bytes, &portion->arena, batch->columns, pivot->per, lane);
  while (at != NULL && at < item.bytes + item.length &&
         (at = packer_unpack_cells(packer, at, &portion->arena, pair, 2, 0)) != NULL) {
    Value *place = &batch->columns[column.as.integer]->cells[lane];
    if (place->type != VALUE_NIL)
      return problem_set(
          &portion->problem, PROBLEM_DATA,
          "values of two types would both name the column %s; give them one with `cast`",
          text_excerpt(value_as_text(pivot->shape->fields[column.as.integer].key)).string);
    *place = cell;
  }
  for (uint32_t i = pivot->per; i < pivot->shape->count; i++) {
    if (batch->columns[i]->cells[lane].type == VALUE_NIL)
      batch->columns[i]->cells[lane] = pivot->blank;
  }
  return at != NULL || problem_no_memory(&portion->problem);
}

static bool make_rows(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const Pivot *pivot = owner;
  Batch *batch = &serving->batch;
  if (!batch_new(batch, &portion->arena, pivot->shape, portion->count - done))
    return problem_no_memory(&portion->problem);
  for (uint32_t i = 0; i < batch->size; i++) {
    if (!spread_row(pivot, sort_record_item(portion->records[done + i]), batch, (Lane)i, portion))
      return false;
  }
  return true;
}

static Move pull_pivot(Stage *stage, lua_State *L) {
  static const Outflow outflow = {has_more, fill, make_rows};
  Pivot *pivot = (Pivot *)stage;
  Problem problem;
  bool has_worked = true;
  if (stage->input != NULL || stage->failed)
    return MOVE_PULL;
  if (pivot->holding.outflow != NULL)
    return holding_serve(&pivot->holding, L);
  for (int count = 0; has_worked && count < BATCH_LANES && pivot->cells.front != NULL;)
    has_worked = gather_row(pivot, &count, &problem);
  has_worked = has_worked && check_size(pivot, &problem);
  if (has_worked && pivot->cells.front == NULL) {
    external_sort_free(&pivot->cells);
    holding_begin_output(&pivot->holding, &outflow, false);
    has_worked = external_sort_start(&pivot->rows, &problem);
  }
  return has_worked ? MOVE_AGAIN : stage_fail_with(stage, L, &problem);
}

static void release_pivot(Stage *stage) {
  Pivot *pivot = (Pivot *)stage;
  holding_release(&pivot->holding);
  key_table_free(&pivot->names);
  external_sort_free(&pivot->cells);
  external_sort_free(&pivot->rows);
  buffer_free(&pivot->fields);
  buffer_free(&pivot->key);
  arena_free(&pivot->fixed);
}

const StageClass pivot_stage = {.name = "pivot",
                                .size = sizeof(Pivot),
                                .open = open_pivot,
                                .pull = pull_pivot,
                                .form = stage_takes_data_keys,
                                .batch = take_batch,
                                .finish = finish_pivot,
                                .report = holding_report,
                                .release = release_pivot};
