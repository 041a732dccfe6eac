/*
 * A join of two indexes. It holds nothing itself: a pair's count is the product of its rows', so
 * their counts before and after a step give its change, also when both sides change at once.
 *
 * Settings: `gives_pairs`; `lone`, for each side, which of its rows are given by themselves, or
 * among pairs with a missing side; `combine`, a callback, or else `fields`, `known` and `suffix`
 * for a MergeRule.
 */
#include "flow/index.h"
#include "flow/stages.h"
#include "flow/trace.h"
#include "relation/merge.h"

typedef enum Lone { LONE_NONE, LONE_UNMATCHED, LONE_MATCHED } Lone;

typedef struct Join {
  Node node;
  bool gives_pairs;
  Lone lone[SIDES];
  Value combine;
  MergeRule rule;
  LastMerge last[SIDES + 1]; /* for a lone row of each side, and for pairs */
  bool has_news[SIDES];
  bool is_replaying; /* every row counts as new */
} Join;

/* Settings */

static bool open_side(Join *join, Side side) {
  Node *node = &join->node;
  Value fields = node_setting(node->settings, "fields").as.items[side];
  Value known = node_setting(node->settings, "known").as.items[side];
  Value *keys = ARENA_NEW(&node->arena, Value, fields.length);
  for (uint32_t i = 0; keys != NULL && i < fields.length; i++)
    keys[i] = value_says_yes(fields.as.items[i]) ? fields.as.items[i] : value_nil();
  join->lone[side] = (Lone)node_setting(node->settings, "lone").as.items[side].as.integer;
  join->rule.key_count = fields.length;
  join->rule.keys[side] = keys;
  join->rule.known[side] = known.type == VALUE_ARRAY ? shape_of_names(&node->arena, known) : NULL;
  return keys != NULL && (known.type != VALUE_ARRAY || join->rule.known[side] != NULL);
}

static bool open_join(Node *node) {
  Join *join = (Join *)node;
  join->gives_pairs = value_says_yes(node_setting(node->settings, "gives_pairs"));
  join->combine = node_setting(node->settings, "combine");
  join->rule.suffix = value_as_text(node_setting(node->settings, "suffix"));
  return open_side(join, SIDE_LEFT) && open_side(join, SIDE_RIGHT);
}

/* Making rows */

/* A missing side is nil. */
static bool make_row(Join *join, const Value *rows, Value *made) {
  Flow *flow = join->node.flow;
  if (join->combine.type != VALUE_NIL)
    return flow->host->call(flow->host, &join->node, join->combine.as.integer, rows, SIDES, false,
                            made);
  const Record *sides[SIDES] = {NULL, NULL};
  LastMerge *last = &join->last[SIDES];
  for (Side side = 0; side < SIDES; side++) {
    if (rows[side].type == VALUE_NIL)
      last = &join->last[!side];
    else if (!merge_side(rows[side], &sides[side], &flow->scratch, &flow->problem))
      return false;
  }
  const Shape *left = sides[SIDE_LEFT] == NULL ? NULL : sides[SIDE_LEFT]->shape;
  const Shape *right = sides[SIDE_RIGHT] == NULL ? NULL : sides[SIDE_RIGHT]->shape;
  if (!last_merge_fits(last, left, right) &&
      !last_merge_plan(last, &join->rule, left, right, &flow->problem))
    return false;
  *made = value_record(
      merge_records(&last->merge, sides[SIDE_LEFT], sides[SIDE_RIGHT], &flow->scratch));
  return made->as.record != NULL || problem_no_memory(&flow->problem);
}

/* Changes */

/* What the step did to a row or a key of one side. */
typedef struct Shift {
  int64_t before, after;
  bool is_doubted, is_news;
} Shift;

static const Bag *bag_of(const Join *join, Side side, int bag) {
  return &join->node.inputs[side]->bags[bag];
}

static Shift shift_of(const Join *join, Side side, int kind, EntryId id) {
  const Bag *bag = bag_of(join, side, kind);
  int64_t count = bag_count(bag, id);
  if (join->is_replaying)
    return (Shift){0, count, false, true};
  if (!join->has_news[side] || !bag_has_changed(bag, id))
    return (Shift){count, count, false, false};
  if (bag_entry(bag, id)->is_new)
    return (Shift){0, count, false, true};
  Change change = bag_change(bag, id);
  return (Shift){change.before, count, change.is_doubted, true};
}

static bool is_worth_telling(const Join *join, Shift shift) {
  return shift.before != shift.after ||
         (join->node.is_in_loop && shift.is_doubted && shift.before > 0);
}

static bool emit_made(Join *join, const Value *rows, Shift shift) {
  Item item = {0};
  return make_row(join, rows, &item.value) &&
         node_emit_change(&join->node, item, shift.before, shift.after, shift.is_doubted);
}

/* The other side's entry for a key of this one. */
static EntryId match_of(const Join *join, Side side, EntryId key) {
  const Bag *own = bag_of(join, side, INDEX_KEYS), *other = bag_of(join, !side, INDEX_KEYS);
  Bucket *bucket = index_bucket(join->node.inputs[side], key);
  if (bucket->matches_nothing)
    return NO_ENTRY;
  if (bucket->last_match == NO_ENTRY || bucket->last_match > bag_last_id(other) ||
      bag_entry(other, bucket->last_match)->row != bag_entry(own, key)->row) {
    Item item = bag_item(own, key);
    bucket->last_match = bag_find(other, 0, &item);
  }
  return bucket->last_match;
}

/* A pair of rows that are both news is the left one's. */
static bool update_pairs(Join *join, Side side, EntryId id, EntryId match) {
  const Node *other = join->node.inputs[!side];
  Shift own = shift_of(join, side, INDEX_ROWS, id);
  Value rows[SIDES];
  rows[side] = bag_item(bag_of(join, side, INDEX_ROWS), id).value;
  for (EntryId partner = index_bucket(other, match)->first; partner != NO_ENTRY;
       partner = index_member(other, partner)->next) {
    Shift its = shift_of(join, !side, INDEX_ROWS, partner);
    Shift pair = {.is_doubted = own.is_doubted || its.is_doubted};
    join->node.work++;
    if (side == SIDE_RIGHT && its.is_news)
      continue;
    if (__builtin_mul_overflow(own.before, its.before, &pair.before) ||
        __builtin_mul_overflow(own.after, its.after, &pair.after))
      return problem_set(&join->node.flow->problem, PROBLEM_OVERFLOW,
                         "a count does not fit in a 64-bit integer");
    rows[!side] = bag_item(&other->bags[INDEX_ROWS], partner).value;
    if (is_worth_telling(join, pair) && !emit_made(join, rows, pair))
      return false;
  }
  return true;
}

static bool update_lone(Join *join, Side side, EntryId id, Shift match) {
  bool needs_match = join->lone[side] == LONE_MATCHED;
  Shift shift = shift_of(join, side, INDEX_ROWS, id);
  shift.before *= (match.before > 0) == needs_match;
  shift.after *= (match.after > 0) == needs_match;
  shift.is_doubted |= needs_match && match.is_doubted;
  join->node.work++;
  if (!is_worth_telling(join, shift))
    return true;
  Item item = bag_item(bag_of(join, side, INDEX_ROWS), id);
  Value rows[SIDES] = {value_nil(), value_nil()};
  rows[side] = item.value;
  return join->gives_pairs
             ? emit_made(join, rows, shift)
             : node_emit_change(&join->node, item, shift.before, shift.after, shift.is_doubted);
}

static bool update_row(Join *join, Side side, EntryId id, EntryId match) {
  Shift key = shift_of(join, !side, INDEX_KEYS, match);
  /* All the left rows of a new key are news. */
  bool has_pairs = join->gives_pairs && match != NO_ENTRY && (side == SIDE_LEFT || key.before > 0);
  return (!has_pairs || update_pairs(join, side, id, match)) &&
         (join->lone[side] == LONE_NONE || update_lone(join, side, id, key));
}

/* The way from a row to its partner is a chain of cache misses, so several go it side by side. */
enum { ABREAST = 32 };

static bool update_rows(Join *join, Side side, const EntryId *ids, uint32_t count) {
  const Node *own = join->node.inputs[side], *other = join->node.inputs[!side];
  const Bag *keys = &own->bags[INDEX_KEYS], *partners = &other->bags[INDEX_ROWS];
  EntryId matches[ABREAST], firsts[ABREAST];
  for (uint32_t i = 0; i < count; i++) {
    matches[i] = bag_entry(&own->bags[INDEX_ROWS], ids[i])->group;
    __builtin_prefetch(index_bucket(own, matches[i]));
    __builtin_prefetch(bag_entry(keys, matches[i]));
  }
  for (uint32_t i = 0; i < count; i++)
    matches[i] = match_of(join, side, matches[i]);
  for (uint32_t i = 0; i < count; i++)
    firsts[i] = matches[i] == NO_ENTRY ? NO_ENTRY : index_bucket(other, matches[i])->first;
  for (uint32_t i = 0; i < count; i++) {
    if (firsts[i] != NO_ENTRY) {
      __builtin_prefetch(index_member(other, firsts[i]));
      __builtin_prefetch(bag_item(partners, firsts[i]).value.as.address);
    }
  }
  for (uint32_t i = 0; i < count; i++) {
    if (!update_row(join, side, ids[i], matches[i]))
      return false;
  }
  return true;
}

/* The rows of one side that are news. */
static bool update_all_rows(Join *join, Side side) {
  const Bag *rows = bag_of(join, side, INDEX_ROWS);
  uint32_t end = join->is_replaying ? bag_last_id(rows) : bag_log_length(rows);
  for (uint32_t place = join->is_replaying ? 0 : rows->step; place < end;) {
    EntryId ids[ABREAST];
    uint32_t count = 0;
    for (; place < end && count < ABREAST; place++) {
      ids[count] = join->is_replaying ? place + 1 : bag_logged(rows, place).entry;
      count += !join->is_replaying || bag_count(rows, ids[count]) > 0;
    }
    if (!update_rows(join, side, ids, count))
      return false;
  }
  return true;
}

/* A key that comes or goes on one side changes the lone rows of the other, news or not. */
static bool update_key(Join *join, Side side, EntryId key) {
  const Node *other = join->node.inputs[!side];
  Shift shift = shift_of(join, side, INDEX_KEYS, key);
  bool matters = (shift.before > 0) != (shift.after > 0) ||
                 (join->node.is_in_loop && shift.is_doubted && join->lone[!side] == LONE_MATCHED);
  EntryId match = matters ? match_of(join, side, key) : NO_ENTRY;
  for (EntryId id = match == NO_ENTRY ? NO_ENTRY : index_bucket(other, match)->first;
       id != NO_ENTRY; id = index_member(other, id)->next) {
    if (!shift_of(join, !side, INDEX_ROWS, id).is_news && !update_lone(join, !side, id, shift))
      return false;
  }
  return true;
}

static bool update_side(Join *join, Side side) {
  const Bag *keys = bag_of(join, side, INDEX_KEYS);
  if (!update_all_rows(join, side))
    return false;
  for (uint32_t place = keys->step; join->lone[!side] != LONE_NONE && place < bag_log_length(keys);
       place++) {
    if (!update_key(join, side, bag_logged(keys, place).entry))
      return false;
  }
  return true;
}

static bool replay_join(Node *node) {
  Join *join = (Join *)node;
  join->is_replaying = true;
  bool is_done = update_all_rows(join, SIDE_LEFT) && update_all_rows(join, SIDE_RIGHT);
  join->is_replaying = false;
  return is_done;
}

static void forget_news(Node *node, bool is_kept) {
  (void)is_kept;
  ((Join *)node)->has_news[SIDE_LEFT] = ((Join *)node)->has_news[SIDE_RIGHT] = false;
}

static bool receive_news(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)item;
  (void)delta;
  ((Join *)node)->has_news[input] = true;
  return true;
}

static bool flush_join(Node *node) {
  Join *join = (Join *)node;
  bool is_done = node->has_run || replay_join(node);
  for (Side side = 0; node->has_run && is_done && side < SIDES; side++)
    is_done = !join->has_news[side] || update_side(join, side);
  forget_news(node, is_done);
  return is_done;
}

static void release_join(Node *node) {
  for (int i = 0; i <= SIDES; i++)
    arena_free(&((Join *)node)->last[i].arena);
}

/* Tracing */

static FactId fact_of(const Join *join, Trace *trace, Side side, EntryId id) {
  return trace_row(trace, join->node.inputs[side]->inputs[0],
                   bag_item(bag_of(join, side, INDEX_ROWS), id));
}

static FactId fact_of_right_key(const Join *join, Trace *trace, EntryId key) {
  return trace_key(trace, &join->node, FACT_PRESENCE, SIDE_RIGHT,
                   bag_item(bag_of(join, SIDE_RIGHT, INDEX_KEYS), key));
}

/* A missing side is NO_ENTRY. */
static bool trace_pair(Join *join, Trace *trace, const EntryId *ids) {
  Value rows[SIDES] = {value_nil(), value_nil()};
  FactId facts[SIDES] = {NO_FACT, NO_FACT};
  for (Side side = 0; side < SIDES; side++) {
    if (ids[side] != NO_ENTRY) {
      rows[side] = bag_item(bag_of(join, side, INDEX_ROWS), ids[side]).value;
      facts[side] = fact_of(join, trace, side, ids[side]);
    }
  }
  Item made = {0};
  if (!make_row(join, rows, &made.value))
    return false;
  trace_derive(trace, trace_row(trace, &join->node, made), facts[SIDE_LEFT], facts[SIDE_RIGHT]);
  arena_reset(&join->node.flow->scratch);
  return true;
}

static bool trace_left(Join *join, Trace *trace, EntryId id, EntryId match) {
  const Node *right = join->node.inputs[SIDE_RIGHT];
  bool is_lone = join->lone[SIDE_LEFT] == (match == NO_ENTRY ? LONE_UNMATCHED : LONE_MATCHED);
  if (join->gives_pairs && is_lone)
    return trace_pair(join, trace, (EntryId[]){id, NO_ENTRY});
  if (is_lone) {
    FactId row = trace_row(trace, &join->node, bag_item(bag_of(join, SIDE_LEFT, INDEX_ROWS), id));
    FactId given = fact_of(join, trace, SIDE_LEFT, id);
    trace_derive(trace, row, given,
                 match == NO_ENTRY ? NO_FACT : fact_of_right_key(join, trace, match));
  }
  for (EntryId partner = match == NO_ENTRY ? NO_ENTRY : index_bucket(right, match)->first;
       join->gives_pairs && partner != NO_ENTRY; partner = index_member(right, partner)->next) {
    if (!trace_pair(join, trace, (EntryId[]){id, partner}))
      return false;
  }
  return true;
}

static bool trace_right(Join *join, Trace *trace, EntryId id, EntryId match) {
  if (join->lone[SIDE_LEFT] == LONE_MATCHED) {
    EntryId key = bag_entry(bag_of(join, SIDE_RIGHT, INDEX_ROWS), id)->group;
    FactId given = fact_of(join, trace, SIDE_RIGHT, id);
    trace_derive(trace, fact_of_right_key(join, trace, key), given, NO_FACT);
  }
  return join->lone[SIDE_RIGHT] == LONE_NONE || match != NO_ENTRY ||
         trace_pair(join, trace, (EntryId[]){NO_ENTRY, id});
}

static bool trace_join(Node *node, Trace *trace) {
  Join *join = (Join *)node;
  for (Side side = 0; side < SIDES; side++) {
    const Bag *rows = bag_of(join, side, INDEX_ROWS);
    for (EntryId id = 1; id <= bag_last_id(rows); id++) {
      if (bag_count(rows, id) > 0 &&
          !(side == SIDE_LEFT ? trace_left : trace_right)(
              join, trace, id, match_of(join, side, bag_entry(rows, id)->group)))
        return false;
    }
  }
  return true;
}

const NodeClass join_node = {.name = "join",
                             .size = sizeof(Join),
                             .open = open_join,
                             .receive = receive_news,
                             .flush = flush_join,
                             .replay = replay_join,
                             .trace = trace_join,
                             .tidy = forget_news,
                             .release = release_join};
