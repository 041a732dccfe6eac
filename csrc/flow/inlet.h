/* The stage that code changes. Settings: `is_stored`, and `key`, a list of selectors, if any. */
#ifndef WEIR_FLOW_INLET_H
#define WEIR_FLOW_INLET_H

#include "flow/flow.h"

typedef enum Operation {
  OPERATION_INSERT,
  OPERATION_REMOVE,
  OPERATION_UPSERT,
  OPERATION_DELETE, /* the item is a key */
  OPERATION_UPDATE, /* so it is here, and the count is the number of the host's function */
  OPERATION_CLEAR,
  OPERATION_CLOSE, /* clears it, and has it refuse every later change */
  OPERATION_NONE,  /* only keeps it from being freed */
} Operation;

/* Its rows are in this bag, whose log has the changes of the transaction. */
static inline const Bag *inlet_rows(const Node *inlet) {
  return &inlet->bags[0];
}

/* The item must be a stored one. */
bool inlet_apply(Node *inlet, Operation operation, Item item, int64_t count);

/* The row that has this key, or NO_ROW. */
RowId inlet_get(const Node *inlet, Value key);

/* Whether this transaction closes it. */
bool inlet_is_closing(const Node *inlet);

bool inlet_is_stored(const Node *inlet);

/* The number that a row of such an inlet has in the file. */
static inline int64_t *inlet_stored_id(const Node *inlet, EntryId row) {
  return bag_payload(inlet_rows(inlet), row);
}

/* Inserts a row that comes from the file. The item need not be a stored one. */
bool inlet_restore(Node *inlet, Item item, int64_t count, int64_t id);

#endif
