/* What trace.c and witness.c share. */
#ifndef WEIR_FLOW_TRACE_STATE_H
#define WEIR_FLOW_TRACE_STATE_H

#include "flow/trace.h"

typedef uint32_t DerivationId;
enum { NO_DERIVATION = 0, PREMISES = 2 };

/* What a question has done with a fact. */
enum { ASKED_ONCE = 1, ASKED_IN_FULL = 2, REACHED = 4 };

typedef struct Fact {
  const Node *node;
  double length; /* of its shortest derivation, in inlet rows; those of a group add up */
  RowId row;
  uint32_t input;
  DerivationId first_derivation, first_use, shortest;
  uint32_t missing; /* derivations, before its length is known */
  uint8_t kind, marks;
  bool is_founded; /* its length is known */
} Fact;

typedef struct Derivation {
  FactId conclusion, premises[PREMISES];
  DerivationId next;                /* of its conclusion */
  DerivationId next_uses[PREMISES]; /* of each premise */
} Derivation;

struct Trace {
  Flow *flow;
  const Node *view;
  Buffer facts, derivations; /* by id, less one */
  Index index;               /* of the facts */
  Buffer unkeyed;            /* FactId: the groups that are there even without rows */
  FactId given;              /* to a stage without state */
  bool has_failed;
};

static inline FactId last_fact(const Trace *trace) {
  return (FactId)BUFFER_COUNT(&trace->facts, Fact);
}

static inline Fact *fact_at(const Trace *trace, FactId id) {
  return &BUFFER_ITEMS(&trace->facts, Fact)[id - 1];
}

static inline Derivation *derivation_at(const Trace *trace, DerivationId id) {
  return &BUFFER_ITEMS(&trace->derivations, Derivation)[id - 1];
}

static inline DerivationId next_use(const Trace *trace, DerivationId id, FactId premise) {
  const Derivation *use = derivation_at(trace, id);
  return use->next_uses[use->premises[0] != premise];
}

/* Leads to the facts of a stage whose rows may be equal to an item. */
Probe trace_probe(const Trace *trace, const Node *node, Item *item);

/* Finds the shortest derivation of every fact that has any. False without memory. */
bool trace_measure(Trace *trace);

#endif
