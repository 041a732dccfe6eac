#include "flow/staging.h"

typedef struct Staged {
  Node *inlet;
  int64_t count;
  RowId row;
  Operation operation;
} Staged;

bool staging_add(Staging *staging, Node *inlet, Operation operation, Item *item, int64_t count) {
  if (buffer_reserve(&staging->changes, sizeof(Staged)) == NULL ||
      !store_hold(&staging->flow->store, item))
    return false;
  node_pin(inlet);
  count = operation == OPERATION_UPDATE ? ++staging->updates : count;
  return buffer_append(&staging->changes, &(Staged){inlet, count, item->row, operation},
                       sizeof(Staged));
}

bool staging_move(Staging *from, Staging *to) {
  size_t first = BUFFER_COUNT(&to->changes, Staged);
  if (first == 0) {
    Buffer empty = to->changes;
    to->changes = from->changes;
    from->changes = empty;
  } else if (!buffer_append(&to->changes, from->changes.bytes, from->changes.length)) {
    return false;
  }
  for (size_t i = first; from->updates > 0 && i < BUFFER_COUNT(&to->changes, Staged); i++) {
    Staged *staged = &BUFFER_ITEMS(&to->changes, Staged)[i];
    staged->count += staged->operation == OPERATION_UPDATE ? to->updates : 0;
  }
  to->updates += from->updates;
  from->updates = 0;
  buffer_recycle(&from->changes);
  return true;
}

bool staging_apply(Staging *staging) {
  for (size_t i = 0; i < BUFFER_COUNT(&staging->changes, Staged); i++) {
    Staged staged = BUFFER_ITEMS(&staging->changes, Staged)[i];
    Item item = store_item(&staging->flow->store, staged.row);
    if (!inlet_apply(staged.inlet, staged.operation, item, staged.count))
      return false;
  }
  staging_clear(staging);
  return true;
}

void staging_clear(Staging *staging) {
  for (size_t i = 0; i < BUFFER_COUNT(&staging->changes, Staged); i++) {
    Staged staged = BUFFER_ITEMS(&staging->changes, Staged)[i];
    store_release(&staging->flow->store, staged.row);
    node_unpin(staged.inlet);
  }
  staging->updates = 0;
  buffer_recycle(&staging->changes);
}
