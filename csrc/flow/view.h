/*
 * The stage that keeps a collection's rows for those outside the flow. With the setting `by`, a
 * list of selectors, it keeps them by key; with those of flow/row_order.h, in order.
 *
 * Where a function takes a key, nil stands for all the rows.
 */
#ifndef WEIR_FLOW_VIEW_H
#define WEIR_FLOW_VIEW_H

#include "flow/row_order.h"

/* A number for a key that is watched. */
typedef EntryId Watch;
enum { WHOLE_VIEW = NO_ENTRY };

/* What became of a row. */
typedef struct ViewChange {
  Sortable is; /* it has a key only if the view has an order */
  int64_t delta;
  int64_t index; /* with an order, where to make it, from 1, if all removals go first; or else 0 */
  Watch watch;
  const RowOrder *order; /* for sorting */
} ViewChange;

bool view_is_keyed(const Node *view);
bool view_is_ordered(const Node *view);

/* How many rows have this key. */
int64_t view_size(const Node *view, Value key);

/* How often it holds rows equal to this one. */
int64_t view_count(const Node *view, Value row);

/* A row of its own that is the same as this one, or else equal to it; or NO_ROW. */
RowId view_find(const Node *view, Value row);

/*
 * Appends a key's rows to a buffer of Counted: with an order, only those from the place `first` to
 * before `end`. False without memory.
 */
bool view_list(Node *view, Value key, int64_t first, int64_t end, Buffer *rows);

/* Each of these two is a transaction, which must be finished. A key is watched at most once. */
bool view_watch(Node *view, Value key, Watch *watch);
bool view_unwatch(Node *view, Watch watch);

/*
 * Fills a buffer of ViewChange with what the transaction did: to the keys that are watched, one
 * after the other, or else to the whole view, which must have been listed. False without memory.
 */
bool view_list_changes(const Node *view, bool is_by_key, Buffer *changes);

/* Sorts changes that lead to a key's present rows, and gives them their keys and indexes. */
bool view_place_changes(Node *view, Value key, ViewChange *changes, size_t count);

#endif
