/* The shortest derivations of a trace, and the inlet rows at their ends. */
#include "flow/stages.h"
#include "flow/trace_state.h"

/* Lengths, by Knuth's form of Dijkstra's algorithm, which no cycle can mislead. */

/* A derivation whose premises are founded. */
typedef struct Candidate {
  double length;
  DerivationId derivation;
} Candidate;

static void heap_push(Buffer *buffer, Candidate candidate) {
  size_t at = BUFFER_COUNT(buffer, Candidate);
  if (!buffer_append(buffer, &candidate, sizeof candidate))
    return;
  Candidate *heap = BUFFER_ITEMS(buffer, Candidate);
  for (; at > 0 && heap[(at - 1) / 2].length > candidate.length; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = candidate;
}

static Candidate heap_take(Buffer *buffer) {
  Candidate *heap = BUFFER_ITEMS(buffer, Candidate), shortest = heap[0];
  buffer->length -= sizeof shortest;
  size_t count = BUFFER_COUNT(buffer, Candidate), at = 0;
  for (size_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1].length < heap[child].length;
    if (heap[child].length >= heap[count].length)
      break;
    heap[at] = heap[child];
  }
  heap[at] = heap[count];
  return shortest;
}

/* Offers a derivation if its premises are founded. */
static void offer(const Trace *trace, Buffer *heap, DerivationId id) {
  const Derivation *derivation = derivation_at(trace, id);
  const Fact *conclusion = fact_at(trace, derivation->conclusion);
  Candidate candidate = {conclusion->node->class == &inlet_node, id};
  for (int i = 0; i < PREMISES; i++) {
    if (derivation->premises[i] == NO_FACT)
      continue;
    if (!fact_at(trace, derivation->premises[i])->is_founded)
      return;
    candidate.length += fact_at(trace, derivation->premises[i])->length;
  }
  if (!conclusion->is_founded)
    heap_push(heap, candidate);
}

bool trace_measure(Trace *trace) {
  Buffer heap = {0};
  for (size_t i = 0; i < BUFFER_COUNT(&trace->derivations, Derivation); i++)
    offer(trace, &heap, (DerivationId)i + 1);
  while (heap.length > 0) {
    Candidate candidate = heap_take(&heap);
    FactId id = derivation_at(trace, candidate.derivation)->conclusion;
    Fact *fact = fact_at(trace, id);
    if (fact->is_founded)
      continue;
    fact->length += candidate.length;
    fact->shortest = candidate.derivation;
    fact->is_founded = --fact->missing == 0;
    for (DerivationId use = fact->first_use; fact->is_founded && use != NO_DERIVATION;
         use = next_use(trace, use, id))
      offer(trace, &heap, use);
  }
  bool is_done = !heap.failed;
  buffer_free(&heap);
  return is_done;
}

/* One question */

typedef struct Step {
  FactId fact;
  uint8_t mark;
} Step;

typedef struct Question {
  Trace *trace;
  Buffer *witnesses;
  Buffer asked, reached; /* stacks of Step */
  Buffer marked;         /* FactId */
  bool has_group_of_groups;
} Question;

static void plan(Buffer *steps, FactId fact, uint8_t mark) {
  if (fact != NO_FACT)
    buffer_append(steps, &(Step){fact, mark}, sizeof(Step));
}

/* Takes the last step and marks its fact. NULL if there is nothing new to do for that. */
static const Fact *take(Question *question, Buffer *steps, Step *step) {
  steps->length -= sizeof *step;
  *step = BUFFER_ITEMS(steps, Step)[BUFFER_COUNT(steps, Step)];
  Fact *fact = fact_at(question->trace, step->fact);
  if (step->mark != REACHED && fact->kind == FACT_GROUP)
    step->mark = ASKED_IN_FULL;
  if (step->mark != REACHED && (fact->kind == FACT_PRESENCE || fact->node->class == &inlet_node))
    step->mark = ASKED_ONCE;
  if ((fact->marks & step->mark) != 0 || !fact->is_founded ||
      !buffer_append(&question->marked, &step->fact, sizeof step->fact))
    return NULL;
  fact->marks |= step->mark;
  return fact;
}

/* In a group a row counts once for each derivation, so there it is asked for in full. */
static void ask(Question *question) {
  Step step;
  const Fact *fact = take(question, &question->asked, &step);
  if (fact == NULL)
    return;
  if (fact->node->class == &inlet_node) {
    buffer_append(question->witnesses, &(Witness){fact->node, fact->row}, sizeof(Witness));
    plan(&question->reached, step.fact, REACHED);
  }
  question->has_group_of_groups |= fact->kind == FACT_GROUP && fact->node->follows_group;
  bool is_full = step.mark == ASKED_IN_FULL;
  for (DerivationId id = is_full ? fact->first_derivation : fact->shortest; id != NO_DERIVATION;) {
    const Derivation *derivation = derivation_at(question->trace, id);
    for (int i = PREMISES; i-- > 0;)
      plan(&question->asked, derivation->premises[i], step.mark);
    id = is_full ? derivation->next : NO_DERIVATION;
  }
}

static bool is_reached(const Trace *trace, FactId id) {
  return id == NO_FACT || (fact_at(trace, id)->marks & REACHED) != 0;
}

/*
 * By themselves the witnesses could fill a group in part, and its false row could count in a later
 * group. So this follows them forward, and asks for each such group that they get into.
 */
static void reach(Question *question) {
  const Trace *trace = question->trace;
  Step step;
  const Fact *fact = take(question, &question->reached, &step);
  if (fact == NULL || !fact->node->feeds_group)
    return;
  if (fact->kind == FACT_GROUP)
    plan(&question->asked, step.fact, ASKED_IN_FULL);
  for (DerivationId id = fact->first_use; id != NO_DERIVATION;
       id = next_use(trace, id, step.fact)) {
    const Derivation *use = derivation_at(trace, id);
    if (is_reached(trace, use->premises[0]) && is_reached(trace, use->premises[1]))
      plan(&question->reached, use->conclusion, REACHED);
  }
}

/* A view holds as one row those that differ only in the order of their columns. */
static FactId find_shortest(const Trace *trace, RowId row) {
  const Store *store = &trace->flow->store;
  const Node *input = trace->view->inputs[0];
  Item item = store_item(store, row);
  FactId shortest = NO_FACT;
  for (Probe probe = trace_probe(trace, input, &item); index_next(&trace->index, &probe);) {
    const Fact *fact = fact_at(trace, probe.id);
    if (fact->node == input && fact->kind == FACT_ROW && fact->is_founded &&
        store_is_like(store, fact->row, &item, LIKENESS_SAME) &&
        (shortest == NO_FACT || fact->length < fact_at(trace, shortest)->length))
      shortest = probe.id;
  }
  return shortest;
}

bool trace_explain(Trace *trace, RowId row, Buffer *witnesses) {
  FactId goal = find_shortest(trace, row);
  if (goal == NO_FACT)
    return problem_set(&trace->flow->problem, PROBLEM_USAGE,
                       "the row cannot be derived again; the result of a flow's callback must "
                       "depend on its arguments alone");
  Question question = {trace, .witnesses = witnesses};
  plan(&question.asked, goal, ASKED_ONCE);
  for (size_t i = 0; i < BUFFER_COUNT(&trace->unkeyed, FactId); i++)
    plan(&question.reached, BUFFER_ITEMS(&trace->unkeyed, FactId)[i], REACHED);
  while (question.asked.length > 0 || (question.has_group_of_groups && question.reached.length > 0))
    (question.asked.length > 0 ? ask : reach)(&question);
  for (size_t i = 0; i < BUFFER_COUNT(&question.marked, FactId); i++)
    fact_at(trace, BUFFER_ITEMS(&question.marked, FactId)[i])->marks = 0;
  bool has_failed = question.asked.failed || question.reached.failed || question.marked.failed;
  buffer_free(&question.asked);
  buffer_free(&question.reached);
  buffer_free(&question.marked);
  return (!has_failed && !witnesses->failed) || problem_no_memory(&trace->flow->problem);
}
