#include "flow/staging.h"

#include "flow/scouts.h"

typedef struct Staged {
  Node *inlet;
  int64_t count;
  RowId row; /* NO_ROW while its item waits */
  Operation operation;
} Staged;

/* There must be room for it. */
static void append(Staging *staging, Staged staged) {
  node_pin(staged.inlet);
  buffer_append(&staging->changes, &staged, sizeof staged);
}

static void forget_waiting(Staging *staging) {
  enum { BYTES_WORTH_KEEPING = 1 << 16 };
  staging->waiting_count = 0;
  if (staging->arena.held > BYTES_WORTH_KEEPING)
    arena_free(&staging->arena);
  arena_reset(&staging->arena);
}

static bool store_waiting(Staging *staging) {
  Staged *changes = BUFFER_ITEMS(&staging->changes, Staged);
  Waiting *end = staging->waiting + staging->waiting_count;
  Scouts scouts;
  scouts.store = &staging->flow->store;
  scouts.count = 0;
  for (Waiting *waiting = staging->waiting; waiting < end; waiting++) {
    Staged staged = changes[waiting->change];
    scouts_send(&scouts, staged.inlet, &waiting->item,
                staged.operation == OPERATION_DELETE || staged.operation == OPERATION_UPDATE);
  }
  scouts_run(&scouts);
  for (Waiting *waiting = staging->waiting; waiting < end; waiting++) {
    RowId *row = &changes[waiting->change].row;
    if (*row == NO_ROW && !store_hold(&staging->flow->store, &waiting->item))
      return false;
    *row = waiting->item.row;
  }
  forget_waiting(staging);
  return true;
}

bool staging_add(Staging *staging, Node *inlet, Operation operation, Value value, int64_t count) {
  const Store *store = &staging->flow->store;
  Item item = {.value = value};
  index_prefetch(&store->index, store_probe(store, &item));
  if ((staging->waiting_count == MOST_WAITING && !store_waiting(staging)) ||
      buffer_reserve(&staging->changes, sizeof(Staged)) == NULL ||
      !value_copy(&item.value, &staging->arena))
    return false;
  staging->waiting[staging->waiting_count++] =
      (Waiting){item, BUFFER_COUNT(&staging->changes, Staged)};
  count = operation == OPERATION_UPDATE ? ++staging->updates : count;
  append(staging, (Staged){inlet, count, NO_ROW, operation});
  return true;
}

bool staging_load(Staging *staging, Node *inlet, Item *item) {
  if (buffer_reserve(&staging->changes, sizeof(Staged)) == NULL ||
      !store_hold(&staging->flow->store, item))
    return false;
  append(staging, (Staged){inlet, 1, item->row, OPERATION_INSERT});
  return true;
}

bool staging_move(Staging *from, Staging *to) {
  size_t first = BUFFER_COUNT(&to->changes, Staged);
  if (!store_waiting(from))
    return false;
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
  if (!store_waiting(staging))
    return problem_no_memory(&staging->flow->problem);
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
    if (staged.row != NO_ROW)
      store_release(&staging->flow->store, staged.row);
    node_unpin(staged.inlet);
  }
  staging->updates = 0;
  forget_waiting(staging);
  buffer_recycle(&staging->changes);
}

void staging_free(Staging *staging) {
  buffer_free(&staging->changes);
  arena_free(&staging->arena);
}
