/*
 * Makes batches of loose items and their keys, in the forms that its consumer asks for, and lets
 * other batches through. An item is read at once, so what Lua does to it later makes no difference.
 *
 * A lane is held back only if the consumer says that nobody can tell (`may_defer`). Any other goes
 * on straight after those that are held, in a batch of its own that has the item and its place.
 *
 * For a checkpoint it makes its consumer's marks, and keeps and replays its journal.
 */
#include "stream/run/gather.h"

#include "batch/kernel.h"
#include "stream/run/journal.h"
#include "stream/run/resumption.h"
#include "stream/run/run.h"
#include "value/anchors.h"
#include "value/error.h"
#include "value/read.h"

/* The lanes that are held go on once they take this much, here or in Lua's heap. */
enum { MOST_HELD_BYTES = 1 << 18, MOST_HEAP_GROWTH = 1 << 20 };

enum { SLOT_ORIGINAL = SLOT_OWN, SLOT_RECORD, SLOT_PATH };

typedef struct Gather {
  Stage stage;
  Batch held;       /* its size is the next lane to fill */
  Batch lone;       /* the same cells, with only the latest lane and its own `untyped` marks */
  Key *keys[2];     /* of those two */
  CellForm *forms;  /* of the item, then of each key */
  bool owes_lone;   /* it is to follow the held lanes, which have just been given */
  bool has_given;   /* the cells are the consumer's until it pulls */
  size_t heap_size; /* when the first of the held lanes that refer to Lua came, or 0 */
  bool is_flushing, is_replaying, has_added_state;
  bool knows_input; /* SLOT_RECORD and SLOT_PATH have those of its input, which ends first */
  Journal journal;
  ShapeMemo memo;
  Arena fixed, arena;
} Gather;

static Holder *holder_of(const Gather *gather) {
  return &gather->stage.consumer->holder;
}

static bool make_columns(Gather *gather, uint32_t key_count) {
  const Stage *consumer = gather->stage.consumer;
  Key *keys = ARENA_NEW(&gather->fixed, Key, 2 * (size_t)key_count);
  CellForm *forms = ARENA_NEW(&gather->fixed, CellForm, 1 + (size_t)key_count);
  Value *cells = ARENA_NEW(&gather->fixed, Value, (size_t)key_count * BATCH_LANES);
  if (keys == NULL || forms == NULL || cells == NULL ||
      !batch_new(&gather->held, &gather->fixed, NULL, BATCH_LANES))
    return false;
  forms[0] = consumer->class->form(consumer, THE_ITEM);
  for (uint32_t i = 0; i < key_count; i++) {
    keys[i] = keys[key_count + i] = (Key){.cells = cells + (size_t)i * BATCH_LANES};
    forms[1 + i] = consumer->class->form(consumer, (int)i);
  }
  gather->held.size = 0;
  gather->held.key_count = key_count;
  gather->lone = gather->held;
  gather->held.keys = gather->keys[0] = keys;
  gather->lone.keys = gather->keys[1] = keys + key_count;
  gather->forms = forms;
  return true;
}

/* Reading an item into the next lane */

static bool read_cell(Gather *gather, lua_State *L, int index, CellForm form, Value *cell,
                      Problem *problem) {
  *cell = form == CELL_UNUSED ? value_null() : value_read_scalar(L, index);
  if (cell->type < VALUE_TEXT)
    return true;
  if (cell->type == VALUE_OPAQUE && form == CELL_ITSELF) {
    cell->length = anchors_add(L, holder_of(gather), index);
    return true;
  }
  Reading reading = {.arena = &gather->arena,
                     .problem = problem,
                     .anchors = form == CELL_DATA ? NO_ANCHORS : STAGE_SLOTS,
                     .holder = holder_of(gather),
                     .memo = index == STAGE_ITEM ? &gather->memo : NULL};
  return value_read(L, index, &reading, cell);
}

static bool read_keys(Gather *gather, lua_State *L, Problem *problem) {
  for (uint32_t i = 0; i < gather->lone.key_count; i++) {
    Key *key = &gather->keys[1][i];
    key->untyped = lua_toboolean(L, stage_key((int)i) + 1);
    if (!read_cell(gather, L, stage_key((int)i), gather->forms[1 + i],
                   (Value *)&key->cells[gather->held.size], problem))
      return false;
  }
  return true;
}

/* Whether the latest lane is marked as the held ones are. Only text has a say in that. */
static bool fits_marks(Gather *gather) {
  Lane lane = (Lane)gather->held.size;
  for (uint32_t i = 0; i < gather->held.key_count; i++) {
    const Key *own = &gather->keys[1][i];
    if (lane == 0)
      gather->keys[0][i].untyped = own->untyped;
    else if (own->untyped != gather->keys[0][i].untyped && own->cells[lane].type == VALUE_TEXT)
      return false;
  }
  return true;
}

static bool is_full(Gather *gather, lua_State *L) {
  const Holder *holder = holder_of(gather);
  if (gather->held.size == BATCH_LANES || gather->arena.held - gather->arena.room > MOST_HELD_BYTES)
    return true;
  if (holder->kept == holder_count(holder))
    return false;
  size_t size = heap_size(L);
  if (gather->heap_size == 0 || size < gather->heap_size)
    gather->heap_size = size;
  return size - gather->heap_size > MOST_HEAP_GROWTH;
}

/* Checkpoints */

/* Opens the journal once the consumer wants one, or has had one in an earlier run. */
static bool keep_up_journal(Gather *gather, lua_State *L, Problem *problem) {
  Stage *stage = &gather->stage;
  Journal *journal = &gather->journal;
  if (!gather->knows_input) {
    journal->journaling =
        (Journaling)node_integer(L, resumption_push_record(stage->input, L), "journaling");
    stage_keep(stage, L, SLOT_RECORD);
    stage_push_field(stage->input, L, "journal");
    stage_keep(stage, L, SLOT_PATH);
    gather->knows_input = true;
  }
  if (stage->consumer->journaling > journal->journaling)
    journal->journaling = stage->consumer->journaling;
  if (journal->journaling == JOURNAL_NONE || journal->path != NULL)
    return true;
  stage_push(stage, L, SLOT_PATH);
  stage_push(stage, L, SLOT_RECORD);
  bool is_open = journal_open(journal, lua_tostring(L, -2),
                              node_integer(L, lua_gettop(L), "journal_size"), problem);
  lua_pop(L, 2);
  return is_open;
}

/* The consumer has dealt with all that its input gave. With a journal, its own mark stays put. */
static void mark_consumer(Gather *gather) {
  Stage *consumer = gather->stage.consumer;
  Journal *journal = &gather->journal;
  resumption_note_taken(gather->stage.input, 0);
  if (journal->size == 0 || gather->has_added_state)
    stage_mark(consumer);
  gather->has_added_state = false;
  journal->marked = journal->size;
  consumer->resumption->is_journaled |= journal->path != NULL;
}

static bool adds_to_journal(const Gather *gather, Journaling journaling) {
  return gather->journal.journaling == journaling && !gather->is_replaying &&
         gather->stage.run->saving.is_on;
}

bool stage_journal(Stage *stage, lua_State *L, const Batch *lanes, Problem *problem) {
  Gather *gather = (Gather *)stage->input;
  return !adds_to_journal(gather, JOURNAL_CHOSEN) || lanes->selection.count == 0 ||
         journal_add_batch(&gather->journal, stage, L, lanes, problem);
}

bool stage_journal_all(Stage *stage, lua_State *L, Problem *problem) {
  Gather *gather = (Gather *)stage->input;
  stage->journaling = JOURNAL_ALL;
  if (stage->resumption == NULL || !stage->run->saving.is_on || gather == NULL ||
      gather->journal.path != NULL)
    return true;
  gather->has_added_state = stage->class->save != NULL;
  return keep_up_journal(gather, L, problem) &&
         (!gather->has_added_state || journal_add_state(&gather->journal, stage, L, problem));
}

bool gather_save(Stage *stage, lua_State *L, Problem *problem) {
  stage_push(stage, L, SLOT_RECORD);
  bool is_saved = journal_save(&((Gather *)stage)->journal, L, lua_gettop(L), problem);
  lua_pop(L, 1);
  return is_saved;
}

/* Giving */

static Move give(Gather *gather, lua_State *L, const Batch *batch) {
  Stage *stage = &gather->stage;
  Problem problem;
  gather->has_given = true;
  stage->relays = false;
  if (adds_to_journal(gather, JOURNAL_ALL) &&
      !journal_add_batch(&gather->journal, stage->consumer, L, batch, &problem))
    return stage_fail_with(stage, L, &problem);
  return stage_give_batch(stage, batch);
}

static Move give_held(Gather *gather, lua_State *L) {
  gather->held.selection = selection_all(gather->held.size);
  return give(gather, L, &gather->held);
}

static Move give_replayed(Gather *gather, lua_State *L) {
  Stage *stage = &gather->stage;
  Batch batch;
  Problem problem;
  if (!journal_replay(&gather->journal, stage->consumer, L, &batch, &problem))
    return stage_fail_with(stage, L, &problem);
  if (batch.original != 0) {
    batch.original = (uint32_t)stage->first_slot + SLOT_ORIGINAL;
    stage_keep(stage, L, SLOT_ORIGINAL);
  }
  return give(gather, L, &batch);
}

static Move give_with_lone(Gather *gather, lua_State *L) {
  static const uint32_t same_line[BATCH_LANES];
  const Run *run = gather->stage.run;
  gather->lone.origin = (Origin){run->file, run->line, same_line};
  gather->lone.original = (uint32_t)gather->stage.first_slot + SLOT_ORIGINAL;
  lua_settop(L, STAGE_ITEM);
  stage_keep(&gather->stage, L, SLOT_ORIGINAL);
  gather->owes_lone = gather->held.size > 0;
  return gather->owes_lone ? give_held(gather, L) : give(gather, L, &gather->lone);
}

/* The consumer never sees such an item, but it is among those that came to it. */
static Move refuse_item(Stage *stage, lua_State *L, const Problem *problem, bool is_key) {
  stage->consumer->counts.input++;
  return is_key ? stage_reject_with(stage, L, problem) : stage_fail_with(stage, L, problem);
}

static Move take_item(Stage *stage, lua_State *L) {
  Gather *gather = (Gather *)stage;
  Problem problem;
  if (stage->consumer->keyed_by_item) {
    lua_pushvalue(L, STAGE_ITEM);
    lua_pushboolean(L, false);
  }
  if (gather->forms == NULL && !make_columns(gather, (uint32_t)(lua_gettop(L) - STAGE_ITEM) / 2))
    return stage_fail_no_memory(stage, L);
  Lane lane = (Lane)gather->held.size;
  if (!read_keys(gather, L, &problem))
    return refuse_item(stage, L, &problem, true);
  if (!read_cell(gather, L, STAGE_ITEM, gather->forms[0], &gather->held.columns[0]->cells[lane],
                 &problem))
    return refuse_item(stage, L, &problem, false);
  gather->lone.size = lane + 1U;
  gather->lone.selection = selection_of_lane(lane);
  if (!stage_may_defer(stage, &gather->lone, lane) || !fits_marks(gather))
    return give_with_lone(gather, L);
  gather->held.size++;
  return is_full(gather, L) ? give_held(gather, L) : MOVE_PULL;
}

static bool holds_back(const Gather *gather) {
  return !gather->has_given && gather->held.size > 0;
}

static void start_afresh(Gather *gather, lua_State *L) {
  gather->has_given = false;
  gather->held.size = 0;
  gather->heap_size = 0;
  shape_memo_detach(&gather->memo);
  arena_reset(&gather->arena);
  anchors_sweep(L, holder_of(gather));
}

static Move pull_gather(Stage *stage, lua_State *L) {
  Gather *gather = (Gather *)stage;
  Problem problem;
  if (gather->owes_lone) {
    gather->owes_lone = false;
    return give(gather, L, &gather->lone);
  }
  if (holds_back(gather)) /* after an item that was refused */
    return give_held(gather, L);
  start_afresh(gather, L);
  if (stage->consumer->resumption == NULL)
    return MOVE_PULL;
  if (!keep_up_journal(gather, L, &problem))
    return stage_fail_with(stage, L, &problem);
  mark_consumer(gather);
  gather->is_replaying = journal_is_replaying(&gather->journal);
  return gather->is_replaying ? give_replayed(gather, L) : MOVE_PULL;
}

static Move flush_gather(Stage *stage, lua_State *L) {
  Gather *gather = (Gather *)stage;
  if (gather->is_flushing) {
    start_afresh(gather, L);
    mark_consumer(gather);
  }
  gather->is_flushing = stage->consumer->resumption != NULL && holds_back(gather);
  return gather->is_flushing ? give_held(gather, L) : MOVE_PULL;
}

static Move finish_gather(Stage *stage, lua_State *L) {
  return ((Gather *)stage)->held.size > 0 ? give_held((Gather *)stage, L) : MOVE_PULL;
}

/* Batches that pass */

static bool add_items_as_key(Batch *batch, Arena *arena) {
  const Value *items = batch_items(batch, arena);
  return items != NULL && batch_add_key(batch, (Key){.cells = items}, arena);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Gather *gather = (Gather *)stage;
  if (gather->held.size > 0) {
    stage_put_back(stage, batch->selection);
    return give_held(gather, L);
  }
  Batch keyed = *batch;
  const Prepared *prepared =
      stage->consumer->keyed_by_item ? stage_prepared(stage, stage) : stage_take_prepared(stage);
  if (stage->consumer->keyed_by_item && prepared != NULL) {
    keyed.keys = prepared->pass.output.keys;
    keyed.key_count++;
    prepared = prepared->next;
  } else if (stage->consumer->keyed_by_item && !add_items_as_key(&keyed, &gather->arena)) {
    return stage_fail_no_memory(stage, L);
  }
  Move move = give(gather, L, &keyed);
  stage->prepared = prepared;
  stage->relays = gather->journal.journaling != JOURNAL_ALL; /* or a lane would be in it twice */
  return move;
}

static bool consumer_may_defer(const Stage *stage, const Batch *batch, Lane lane) {
  enum { MOST_KEYS = 8 };
  if (!stage->consumer->keyed_by_item)
    return stage_may_defer(stage, batch, lane);
  if (batch->shape != NULL || batch->key_count >= MOST_KEYS)
    return false;
  Key keys[MOST_KEYS];
  Batch keyed = *batch;
  for (uint32_t i = 0; i < batch->key_count; i++)
    keys[i] = batch->keys[i];
  keys[keyed.key_count++] = (Key){.cells = column_cells(batch->columns[0])};
  keyed.keys = keys;
  return stage_may_defer(stage, &keyed, lane);
}

static bool run_errand(const Errand *errand, const Batch *batch, Prepared *prepared, Arena *arena) {
  (void)errand;
  prepared->pass.output = *batch;
  return add_items_as_key(&prepared->pass.output, arena);
}

static void name_errands(const Stage *stage, Errands *errands) {
  if (!stage->consumer->keyed_by_item ||
      errands_add(errands, (Errand){.run = run_errand, .subject = stage}))
    stage_ask_errands(stage, errands);
}

/* Lanes that a cancelled run never handed on had still come as far as the consumer. */
static void report_gather(Stage *stage, lua_State *L) {
  (void)L;
  const Gather *gather = (Gather *)stage;
  stage->consumer->counts.input += gather->has_given ? gather->owes_lone : gather->held.size;
}

static void release_gather(Stage *stage) {
  Gather *gather = (Gather *)stage;
  journal_close(&gather->journal);
  shape_memo_free(&gather->memo);
  arena_free(&gather->fixed);
  arena_free(&gather->arena);
}

const StageClass gather_stage = {.name = "gather",
                                 .size = sizeof(Gather),
                                 .pull = pull_gather,
                                 .item = take_item,
                                 .batch = take_batch,
                                 .may_defer = consumer_may_defer,
                                 .finish = finish_gather,
                                 .flush = flush_gather,
                                 .name_errands = name_errands,
                                 .report = report_gather,
                                 .release = release_gather};
