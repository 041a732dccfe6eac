/*
 * The least fixed point of a loop, by deleting and deriving again. Settings: `max_rounds`,
 * `memory`.
 *
 * Counts cannot tell whether a row is still founded, since rows in a cycle hold each other up. So a
 * row that loses any derivation is *doubted*: it is taken out, which may cast doubt on others. When
 * no doubt is left, the rows that still have a derivation are put back, and then what follows from
 * them. A stage inside the loop whose counts would hide a loss tells of it with a delta of 0.
 *
 * The stage is younger than the loop's body, so each of its flushes is a round. Its inputs come in
 * threes: a variable, through which it speaks to the body, and that variable's start and result.
 * The first variable gives the output. The others belong to loops nested in the body, which reach
 * their fixed points together with it.
 */
#include <inttypes.h>

#include "flow/stages.h"
#include "flow/trace.h"

/* SUPPORT's groups are the inputs. Those of the sets are the variables' first inputs. */
enum { SUPPORT, OUTPUT, INNER };

typedef struct Loop {
  Node node;
  int64_t max_rounds, memory;
  /* in this transaction */
  int64_t rounds;
  size_t bytes_at_start;
  uint32_t doubted, derived; /* how much of the support's log has been gone through for each */
} Loop;

static bool open_loop(Node *node) {
  ((Loop *)node)->max_rounds = node_setting(node->settings, "max_rounds").as.integer;
  ((Loop *)node)->memory = node_setting(node->settings, "memory").as.integer;
  for (int i = 0; i < NODE_BAGS; i++) {
    node->bags[i].likeness = LIKENESS_EQUAL;
    node->bags[i].has_row_in_many_groups = true;
  }
  return true;
}

static bool receive_in_loop(Node *node, uint32_t input, Item *item, int64_t delta) {
  const Loop *loop = (Loop *)node;
  if (loop->rounds > 0 && node->flow->store.bytes > loop->bytes_at_start + (size_t)loop->memory)
    return problem_set(&node->flow->problem, PROBLEM_LIMIT,
                       "its new rows need more than %" PRId64 " bytes; if there is an end to them, "
                       "raise `memory` with weir.configure",
                       loop->memory);
  return input % INPUTS_PER_VARIABLE == LOOP_VARIABLE ||
         bag_add(&node->bags[SUPPORT], input, item, delta, &node->flow->problem) != NO_ENTRY;
}

static bool is_supported(const Node *node, uint32_t input, Item *item) {
  return bag_count(&node->bags[SUPPORT], bag_find(&node->bags[SUPPORT], input, item)) > 0;
}

/* Takes the row of a change of the support out of its set, or puts it in, if that is called for. */
static bool review(Node *node, Change change, bool is_adding, bool *has_moved) {
  Item item = bag_item(&node->bags[SUPPORT], change.entry);
  uint32_t input = bag_entry(&node->bags[SUPPORT], change.entry)->group;
  uint32_t variable = input - input % INPUTS_PER_VARIABLE;
  Bag *set = &node->bags[variable == 0 ? OUTPUT : INNER];
  if ((bag_count(set, bag_find(set, variable, &item)) > 0) == is_adding)
    return true;
  /* The start of the outermost loop does not depend on it, so what is there is founded. */
  bool belongs = is_supported(node, variable + LOOP_START, &item) && (is_adding || variable == 0);
  if ((belongs || (is_adding && is_supported(node, variable + LOOP_RESULT, &item))) != is_adding)
    return true;
  int64_t delta = is_adding ? 1 : -1;
  EntryId id = bag_add(set, variable, &item, delta, &node->flow->problem);
  *has_moved = true;
  return id != NO_ENTRY && node_emit(node->inputs[variable], bag_item(set, id), delta);
}

static bool flush_loop(Node *node) {
  Loop *loop = (Loop *)node;
  Bag *support = &node->bags[SUPPORT];
  bool has_removed = false, has_added = false;
  bag_end_step(support);
  if (loop->rounds == 0)
    loop->bytes_at_start = node->flow->store.bytes;
  for (; loop->doubted < support->step; loop->doubted++) {
    Change change = bag_logged(support, loop->doubted);
    if (change.is_doubted && !review(node, change, false, &has_removed))
      return false;
  }
  for (; !has_removed && loop->derived < support->step; loop->derived++) {
    if (!review(node, bag_logged(support, loop->derived), true, &has_added))
      return false;
  }
  if (has_added && loop->rounds++ > loop->max_rounds)
    return problem_set(&node->flow->problem, PROBLEM_LIMIT,
                       "there are still new rows after %" PRId64 " rounds; if there is an end to "
                       "them, raise max_rounds",
                       loop->max_rounds);
  if (!has_removed && !has_added)
    return node_emit_changes(node, &node->bags[OUTPUT]);
  node_make_due(node);
  return true;
}

static bool replay_loop(Node *node) {
  return node_emit_all(node, &node->bags[OUTPUT]);
}

void loop_assume(const Node *loop, uint32_t input, Trace *trace) {
  const Bag *set = &loop->bags[input == 0 ? OUTPUT : INNER];
  for (EntryId id = 1; id <= bag_last_id(set); id++) {
    if (bag_count(set, id) > 0 && bag_entry(set, id)->group == input)
      trace_row(trace, loop->inputs[input], bag_item(set, id));
  }
}

static void trace_set(const Node *node, const Bag *set, Trace *trace) {
  for (EntryId id = 1; id <= bag_last_id(set); id++) {
    if (bag_count(set, id) == 0)
      continue;
    Item item = bag_item(set, id);
    uint32_t variable = bag_entry(set, id)->group;
    FactId known = trace_row(trace, node->inputs[variable], item);
    for (uint32_t input = variable + LOOP_START; input <= variable + LOOP_RESULT; input++) {
      if (is_supported(node, input, &item))
        trace_derive(trace, known, trace_key(trace, node, FACT_PRESENCE, input, item), NO_FACT);
    }
    if (variable == 0)
      trace_derive(trace, trace_row(trace, node, item), known, NO_FACT);
  }
}

static bool trace_loop(Node *node, Trace *trace) {
  for (uint32_t input = 0; input < node->input_count; input++) {
    if (input % INPUTS_PER_VARIABLE != LOOP_VARIABLE &&
        !trace_keys(trace, node, FACT_PRESENCE, input, value_nil()))
      return false;
  }
  trace_set(node, &node->bags[OUTPUT], trace);
  trace_set(node, &node->bags[INNER], trace);
  return true;
}

static void tidy_loop(Node *node, bool is_kept) {
  (void)is_kept;
  Loop *loop = (Loop *)node;
  loop->rounds = loop->doubted = loop->derived = 0;
}

const NodeClass iterate_node = {.name = "iterate",
                                .size = sizeof(Loop),
                                .open = open_loop,
                                .receive = receive_in_loop,
                                .flush = flush_loop,
                                .replay = replay_loop,
                                .trace = trace_loop,
                                .tidy = tidy_loop};
