/*
 * The order of a stage's rows, by its settings `order`, a list of selectors, and for each of those
 * `descending`. Ties fall to content. The rows' payloads begin with a Rank, which holds their key.
 */
#ifndef WEIR_FLOW_ROW_ORDER_H
#define WEIR_FLOW_ROW_ORDER_H

#include "flow/ranking.h"
#include "flow/selector.h"

typedef struct RowOrder {
  Node *node;
  Bag *rows;
  Value selectors, descending;
  Sighting *sightings;
} RowOrder;

/* A row, and what the selectors give for it. */
typedef struct Sortable {
  Value key, row;
} Sortable;

/* False without memory. */
bool row_order_open(RowOrder *order, Node *node, Bag *rows);

Sortable row_order_sortable(const RowOrder *order, EntryId id);

/* Gives 0 only for rows that are the same. */
int row_order_compare(const RowOrder *order, Sortable a, Sortable b);

/* A new entry, which is in no ranking yet; or NO_ENTRY. */
EntryId row_order_insert(RowOrder *order, uint32_t group, Item *item, int64_t delta);

/* Puts an entry into a ranking. */
void row_order_rank(const RowOrder *order, Ranks ranks, EntryId *root, EntryId id);

/* The first place that a row has in a ranking, or would have. */
int64_t row_order_place(const RowOrder *order, Ranks ranks, EntryId root, Sortable sought);

/* To be called with every change, before `row_order_check`. */
void row_order_notice(RowOrder *order, Value row, int64_t delta);

/* Refuses to order numbers that are still text. */
bool row_order_check(const RowOrder *order);

/* These two follow the stage's `tidy` and `release`. */
void row_order_tidy(RowOrder *order, bool is_kept);
void row_order_release(RowOrder *order);

#endif
