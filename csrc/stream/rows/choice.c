/*
 * Stages that give `count` of their items, in order, once the input has ended.
 *   tail: the last ones
 *   sample: any, each choice as likely as any other; its node may have a `seed`
 *
 * An item that may be among them goes to a spool, under its ordinal and its seat. A sample has a
 * reservoir of seats, and gives the items that still have theirs at the end.
 */
#include "base/hash.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"

typedef struct Ticket {
  uint64_t ordinal, seat;
} Ticket;

typedef struct Choice {
  Holding holding;
  uint64_t count, seen, seed;
  uint64_t spooled; /* of a tail: the items that it has yet to give or to let go */
  Spool spool;
  Buffer seats; /* of a sample: the ordinal in each */
} Choice;

static bool is_tail(const Choice *choice) {
  return choice->holding.stage.class == &tail_stage;
}

static void open_choice(Stage *stage, lua_State *L, int node) {
  Choice *choice = (Choice *)stage;
  holding_open(&choice->holding, L, node);
  choice->count = (uint64_t)node_integer(L, node, "count");
  choice->seed = node_flag(L, node, "seed") ? hash_word((uint64_t)node_integer(L, node, "seed"), 1)
                                            : hash_new_seed();
  choice->spool.file = &choice->holding.file;
  stage->journaling = JOURNAL_ALL;
}

/* Input */

/* Says whether the next item, with so many after it in its batch, is to be spooled. */
static bool admit(Choice *choice, uint32_t after, Ticket *ticket) {
  *ticket = (Ticket){choice->seen, choice->seen};
  choice->seen++;
  if (is_tail(choice))
    return after < choice->count;
  if (ticket->seat < choice->count) {
    buffer_append(&choice->seats, &ticket->ordinal, sizeof ticket->ordinal);
    return true;
  }
  ticket->seat = (uint64_t)((Uint128)hash_word(ticket->ordinal, choice->seed) * choice->seen >> 64);
  if (ticket->seat < choice->count && !choice->seats.failed)
    BUFFER_ITEMS(&choice->seats, uint64_t)[ticket->seat] = ticket->ordinal;
  return ticket->seat < choice->count;
}

/* Until the stage spills, a table of Lua's stays in Lua. */
static bool pack(Holding *holding, lua_State *L, Deferring *lanes, Text *items, Problem *problem) {
  const Batch *batch = lanes->batch;
  holding_reset_scratch(holding);
  if (batch->shape != NULL || holding->may_spill)
    return holding_pack_items(holding, L, lanes, problem);
  lanes->items = items;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Value item = batch_glance(batch, batch->selection.lanes[i]);
    holder_keep(&holding->stage.holder, item);
    if (!holding_pack_item(holding, item, &items[i], problem))
      return false;
  }
  return true;
}

static bool let_oldest_go(Choice *choice, Problem *problem) {
  Holding *holding = &choice->holding;
  const char *record = NULL;
  if (!spool_take(&choice->spool, &record, problem))
    return false;
  const char *item = entry_read(sort_record_item(record)).item.bytes;
  Value object;
  if (packed_is_opaque(item) && packer_unpack_item(&holding->packer, item, NULL, &object))
    holder_drop(&holding->stage.holder, object);
  choice->spooled--;
  return true;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Choice *choice = (Choice *)stage;
  Holding *holding = &choice->holding;
  Ticket tickets[BATCH_LANES];
  Text keys[BATCH_LANES], items[BATCH_LANES];
  Lane lanes[BATCH_LANES];
  Batch chosen = *batch;
  Deferring entries = {.batch = &chosen};
  Problem problem;
  uint32_t count = 0;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    lanes[count] = batch->selection.lanes[i];
    keys[count] = (Text){(const char *)&tickets[count], is_tail(choice) ? 0 : sizeof(Ticket)};
    count += admit(choice, batch->selection.count - 1 - i, &tickets[count]);
  }
  if (choice->seats.failed)
    return stage_fail_no_memory(stage, L);
  if (count == 0)
    return MOVE_PULL;
  chosen.selection = (Selection){lanes, count};
  choice->spooled += count;
  bool is_taken = pack(holding, L, &entries, items, &problem) &&
                  holding_spool(holding, &choice->spool, &entries, keys, &problem);
  while (is_taken && is_tail(choice) && !holding->may_spill && choice->spooled > choice->count)
    is_taken = let_oldest_go(choice, &problem);
  if (!is_taken)
    return stage_fail_with(stage, L, &problem);
  return holding->may_spill ||
                 holding_is_over(stage, L, &holding->budget, spool_size(&choice->spool))
             ? holding_spill(holding, L, "the items", stage_pull)
             : MOVE_PULL;
}

static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  (void)key;
  return CELL_ITSELF;
}

/* Output */

static bool has_more(const Holding *holding) {
  return !spool_is_empty(&((const Choice *)holding)->spool);
}

static bool is_chosen(Choice *choice, const char *record) {
  Ticket ticket;
  if (is_tail(choice))
    return choice->spooled-- <= choice->count;
  memcpy(&ticket, sort_record_key(record).bytes, sizeof ticket);
  return BUFFER_ITEMS(&choice->seats, uint64_t)[ticket.seat] == ticket.ordinal;
}

static bool fill(Holding *holding, Portion *portion, Problem *problem) {
  Choice *choice = (Choice *)holding;
  size_t bytes = 0;
  for (int i = 0; i < BATCH_LANES && bytes < holding->portion_size && has_more(holding); i++) {
    const char *record = NULL;
    if (!spool_take(&choice->spool, &record, problem) ||
        (is_chosen(choice, record) && !portion_copy_record(portion, record, &bytes, problem)))
      return false;
  }
  return true;
}

static Move pull_choice(Stage *stage, lua_State *L) {
  static const Outflow outflow = {has_more, fill, holding_unpack_entries};
  Holding *holding = (Holding *)stage;
  if (stage->input != NULL || stage->failed)
    return MOVE_PULL;
  if (holding->outflow == NULL)
    holding_begin_output(holding, &outflow, stage->holder.kept > 0);
  Move move = holding_serve(holding, L);
  if (move == MOVE_PULL)
    stage->counts.dropped = stage->counts.input - stage->counts.output;
  return move;
}

static void release_choice(Stage *stage) {
  holding_release((Holding *)stage);
  spool_free(&((Choice *)stage)->spool);
  buffer_free(&((Choice *)stage)->seats);
}

#define CHOICE_CLASS(title)                                                                        \
  {                                                                                                \
    .name = (title), .size = sizeof(Choice), .open = open_choice, .pull = pull_choice,             \
    .form = form_of, .batch = take_batch, .may_defer = stage_defers_all, .finish = stage_again,    \
    .report = holding_report, .release = release_choice                                            \
  }

const StageClass tail_stage = CHOICE_CLASS("tail"), sample_stage = CHOICE_CLASS("sample");
