/* The classes of a flow's stages. Each file says which settings its own have. */
#ifndef WEIR_FLOW_STAGES_H
#define WEIR_FLOW_STAGES_H

#include "flow/flow.h"

extern const NodeClass inlet_node, view_node, map_node, filter_node, flat_map_node, union_node,
    set_node, index_node, join_node, group_node, top_node, iterate_node;

typedef enum Operation {
  OPERATION_INSERT,
  OPERATION_REMOVE,
  OPERATION_UPSERT,
  OPERATION_DELETE, /* the item is a key */
  OPERATION_CLEAR,
} Operation;

/* The item must be a stored one. */
bool inlet_apply(Node *inlet, Operation operation, Item item, int64_t count);

/* Starts to fetch what a change of this stored item will need, there and in the next stages. */
void inlet_expect(const Node *inlet, Item *item);

/* The row that has this key, or NO_ROW. */
RowId inlet_get(const Node *inlet, Value key);

/* A view's rows are in this bag, whose log has the changes of the transaction. */
static inline const Bag *view_rows(const Node *view) {
  return &view->bags[0];
}

/* How often it holds rows equal to this one; for nil, any row. */
int64_t view_count(const Node *view, Value row);

#endif
