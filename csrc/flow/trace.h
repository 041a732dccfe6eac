/*
 * Why rows are in a view. A flow keeps nothing for this. When asked, each stage that the view needs
 * goes through its rows once more, and records *facts*, such as that it gives a row, and the
 * *derivations* of each from those of its inputs. witness.c then follows the shortest ones back to
 * the inlets. A trace serves for any number of questions, until the flow changes.
 */
#ifndef WEIR_FLOW_TRACE_H
#define WEIR_FLOW_TRACE_H

#include "flow/flow.h"

typedef uint32_t FactId;
enum { NO_FACT = 0 };

typedef enum FactKind {
  FACT_ROW,      /* a stage gives this very row */
  FACT_PRESENCE, /* one of its inputs has an equal row or key; how often does not matter */
  FACT_COUNT,    /* the same, but it does */
  FACT_GROUP,    /* a group has this key; it rests on all of its derivations */
} FactKind;

/* The trace of all that a view needs, between transactions. NULL sets the flow's problem. */
Trace *trace_new(Node *view);

/* It must be freed before any stage is, and before the next transaction. Takes NULL too. */
void trace_free(Trace *trace);

/* A row of an inlet. */
typedef struct Witness {
  const Node *inlet;
  RowId row;
} Witness;

/* Appends to a buffer of Witness what suffices to derive a row of the view. */
bool trace_explain(Trace *trace, RowId row, Buffer *witnesses);

/* For stages. A trace remembers that memory ran out, and these then give or take NO_FACT. */

FactId trace_row(Trace *trace, const Node *node, Item item);

/* A fact of any other kind. */
FactId trace_key(Trace *trace, const Node *node, FactKind kind, uint32_t input, Item key);

/* The conclusion follows from both premises, of which either may be NO_FACT. */
void trace_derive(Trace *trace, FactId conclusion, FactId first, FactId second);

/* Derives from each row of an input the fact of its key; for nil selectors, that of the row. */
bool trace_keys(Trace *trace, Node *node, FactKind kind, uint32_t input, Value selectors);

/* What a stage without state has made of the row that the trace gave it. */
void trace_passed(Trace *trace, const Node *node, Item item);

#endif
