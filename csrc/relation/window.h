/* What a column of `over` means. */
#ifndef WEIR_RELATION_WINDOW_H
#define WEIR_RELATION_WINDOW_H

#include "relation/aggregate_kind.h"
#include "relation/ordering.h"

#define FRAME_RUNNING INT64_MAX

typedef enum WindowKind {
  /* These need no later row. */
  WINDOW_FRAME, /* an aggregate of the last `reach` rows */
  WINDOW_LAG,   /* the cell of the row `reach` before */
  /* These wait for later ones. */
  WINDOW_LEAD,
  WINDOW_WHOLE, /* an aggregate of the whole group */
  WINDOW_RANK,
  WINDOW_DENSE_RANK,
} WindowKind;

typedef struct Window {
  WindowKind kind;
  AggregateForm form; /* if it is no aggregate, only the arity counts */
  int64_t reach;
  uint32_t key;      /* the number in a batch of its first selector's key */
  Value field;       /* that selector, for messages, if that is a name or an index; or else nil */
  Ordering ordering; /* of a rank, or of a list: by its last keys */
  bool is_wrapped;   /* each cell is the only element of an array, so that a null is not skipped */
  Untyped extremes;  /* what a min or a max has seen of untyped cells */
} Window;

static inline bool window_is_aggregate(const Window *window) {
  return window->kind == WINDOW_FRAME || window->kind == WINDOW_WHOLE;
}

/* Of its frames. A lag only counts its rows. */
static inline SummaryKind window_summary(const Window *window) {
  return window->kind == WINDOW_FRAME ? AGGREGATES[window->form.kind].summary : SUMMARY_COUNT;
}

static inline const Key *window_order(const Window *window, const Key *keys) {
  return keys + window->key + window->form.arity - window->ordering.count;
}

#endif
