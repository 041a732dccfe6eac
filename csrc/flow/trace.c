#include "base/hash.h"
#include "base/memory.h"
#include "flow/selector.h"
#include "flow/stages.h"
#include "flow/trace_state.h"

/* Facts and derivations */

Probe trace_probe(const Trace *trace, const Node *node, Item *item) {
  const Store *store = &trace->flow->store;
  return index_probe(&trace->index,
                     hash_word(node->age << 32 | store_hash(store, item), store->seed));
}

FactId trace_key(Trace *trace, const Node *node, FactKind kind, uint32_t input, Item key) {
  Store *store = &trace->flow->store;
  Probe probe = trace_probe(trace, node, &key);
  while (index_next(&trace->index, &probe)) {
    const Fact *fact = fact_at(trace, probe.id);
    if (fact->node == node && fact->kind == kind && fact->input == input &&
        store_is_like(store, fact->row, &key,
                      kind == FACT_ROW ? LIKENESS_IDENTICAL : LIKENESS_EQUAL))
      return probe.id;
  }
  trace->has_failed = trace->has_failed || last_fact(trace) == INDEX_MAX_ID ||
                      buffer_reserve(&trace->facts, sizeof(Fact)) == NULL ||
                      !store_hold(store, &key);
  if (trace->has_failed)
    return NO_FACT;
  Fact fact = {node, .row = key.row, .input = input, .kind = (uint8_t)kind};
  buffer_append(&trace->facts, &fact, sizeof fact);
  trace->has_failed = !index_insert(&trace->index, probe.hash, last_fact(trace));
  return last_fact(trace);
}

FactId trace_row(Trace *trace, const Node *node, Item item) {
  return trace_key(trace, node, FACT_ROW, 0, item);
}

void trace_derive(Trace *trace, FactId conclusion, FactId first, FactId second) {
  Derivation made = {conclusion, .premises = {first, second == first ? NO_FACT : second}};
  size_t count = BUFFER_COUNT(&trace->derivations, Derivation);
  trace->has_failed = trace->has_failed || count == UINT32_MAX ||
                      buffer_reserve(&trace->derivations, sizeof made) == NULL;
  if (trace->has_failed)
    return;
  DerivationId id = (DerivationId)count + 1;
  Fact *fact = fact_at(trace, conclusion);
  if (fact->kind == FACT_GROUP && first == NO_FACT)
    trace->has_failed = !buffer_append(&trace->unkeyed, &conclusion, sizeof conclusion);
  made.next = fact->first_derivation;
  fact->first_derivation = id;
  fact->missing = fact->kind == FACT_GROUP ? fact->missing + 1 : 1;
  for (int i = 0; i < PREMISES; i++) {
    if (made.premises[i] != NO_FACT) {
      made.next_uses[i] = fact_at(trace, made.premises[i])->first_use;
      fact_at(trace, made.premises[i])->first_use = id;
    }
  }
  buffer_append(&trace->derivations, &made, sizeof made);
}

/* Stages */

/* The fact after this one among those of the rows that a stage gives, or NO_FACT. */
static FactId next_row(const Trace *trace, const Node *node, FactId id) {
  for (id = id == NO_FACT ? node->facts_before + 1 : id + 1; id <= node->last_fact; id++) {
    if (fact_at(trace, id)->node == node && fact_at(trace, id)->kind == FACT_ROW)
      return id;
  }
  return NO_FACT;
}

static Item item_of(const Trace *trace, FactId id) {
  return store_item(&trace->flow->store, fact_at(trace, id)->row);
}

bool trace_keys(Trace *trace, Node *node, FactKind kind, uint32_t input, Value selectors) {
  const Node *source = node->inputs[input];
  for (FactId id = NO_FACT; (id = next_row(trace, source, id)) != NO_FACT;) {
    Item item = item_of(trace, id), key = item;
    if (selectors.type != VALUE_NIL && !select_key(node, selectors, item.value, &key))
      return node_blame(node, item.value);
    trace_derive(trace, trace_key(trace, node, kind, input, key), id, NO_FACT);
    arena_reset(&trace->flow->scratch);
  }
  return true;
}

void trace_passed(Trace *trace, const Node *node, Item item) {
  trace_derive(trace, trace_row(trace, node, item), trace->given, NO_FACT);
}

static bool trace_step(Trace *trace, Node *node) {
  for (uint32_t input = 0; input < node->input_count; input++) {
    for (FactId id = NO_FACT; (id = next_row(trace, node->inputs[input], id)) != NO_FACT;) {
      Item item = item_of(trace, id);
      trace->given = id;
      if (!node->class->receive(node, input, &item, 1))
        return node_blame(node, item.value);
      arena_reset(&trace->flow->scratch);
    }
  }
  return true;
}

/* A loop's variables are older than its body, which needs their rows. */
static void assume_variables(Trace *trace, Node *loop) {
  for (uint32_t input = 0; input < loop->input_count; input += INPUTS_PER_VARIABLE) {
    loop->inputs[input]->facts_before = last_fact(trace);
    loop_assume(loop, input, trace);
    loop->inputs[input]->last_fact = last_fact(trace);
  }
}

static bool trace_stage(Trace *trace, Node *node) {
  bool is_step = node->class->flush == NULL;
  if (is_step ? node->input_count == 0 : node->class->trace == NULL)
    return true;
  node->facts_before = last_fact(trace);
  if (!(is_step ? trace_step(trace, node) : node->class->trace(node, trace)))
    return node_blame(node, value_nil());
  node->last_fact = last_fact(trace);
  return true;
}

/* The stages are listed newest first, so each comes after its consumers. */
static bool trace_stages(Trace *trace, Node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    nodes[i]->feeds_group = nodes[i]->follows_group = false;
  for (size_t i = 0; i < count; i++) {
    for (uint32_t input = 0; input < nodes[i]->input_count; input++)
      nodes[i]->inputs[input]->feeds_group |=
          nodes[i]->feeds_group || nodes[i]->class == &group_node;
    if (nodes[i]->class == &iterate_node)
      assume_variables(trace, nodes[i]);
  }
  for (size_t i = count; i-- > 0 && !trace->has_failed;) {
    for (uint32_t input = 0; input < nodes[i]->input_count; input++) {
      const Node *source = nodes[i]->inputs[input];
      nodes[i]->follows_group |= source->follows_group || source->class == &group_node;
    }
    if (!trace_stage(trace, nodes[i]))
      return false;
  }
  return (!trace->has_failed && trace_measure(trace)) || problem_no_memory(&trace->flow->problem);
}

Trace *trace_new(Node *view) {
  Flow *flow = view->flow;
  Trace *trace = memory_zeroed(1, sizeof *trace);
  if (trace == NULL) {
    problem_no_memory(&flow->problem);
    return NULL;
  }
  *trace = (Trace){flow, .view = view};
  flow->tracing = trace;
  bool is_done =
      flow_want_upstream(flow, view) &&
      trace_stages(trace, BUFFER_ITEMS(&flow->wanted, Node *), BUFFER_COUNT(&flow->wanted, Node *));
  flow->tracing = NULL;
  if (!is_done)
    trace_free(trace);
  return is_done ? trace : NULL;
}

void trace_free(Trace *trace) {
  if (trace == NULL)
    return;
  for (FactId id = 1; id <= last_fact(trace); id++)
    store_release(&trace->flow->store, fact_at(trace, id)->row);
  buffer_free(&trace->facts);
  buffer_free(&trace->derivations);
  buffer_free(&trace->unkeyed);
  index_free(&trace->index);
  memory_free(trace);
}
