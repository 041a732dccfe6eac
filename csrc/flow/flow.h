/*
 * A graph of stages, through which changes travel as items with deltas.
 *
 * A stage without state handles a change at once, and passes on what it makes of it. One with state
 * notes the change in its bags and becomes *due*. Stages that are due are flushed oldest first, so
 * after all their inputs, and only then give their output. So it is consolidated, and a callback
 * sees no row that is in neither the old state nor the new.
 *
 *   { flow_add } flow_attach, or { inlet_apply } flow_propagate; then always flow_finish
 */
#ifndef WEIR_FLOW_FLOW_H
#define WEIR_FLOW_FLOW_H

#include "flow/bag.h"
#include "flow/callback.h"

typedef struct Flow Flow;
typedef struct Node Node;
typedef struct Trace Trace;

/* Changes that travel together. The items stand on anything but the flow's scratch. */
typedef struct Passage {
  Item *items;
  int64_t *deltas;
  uint32_t count;
} Passage;

enum { LONGEST_PASSAGE = 256 };

/* Those that return a bool set the flow's problem when they fail. Most may be NULL. */
typedef struct NodeClass {
  const char *name;
  size_t size; /* of the struct that begins with a Node; it starts zeroed */
  /* Reads the settings, and prepares the bags. False without memory. */
  bool (*open)(Node *node);
  /* A change from the input with this number. The item lasts only for the call. */
  bool (*receive)(Node *node, uint32_t input, Item *item, int64_t delta);
  /* The same for many changes, for a stage that can do better than to take each in turn. */
  bool (*receive_many)(Node *node, uint32_t input, Passage passage);
  /* Emits the changes of its output. A stage has state if it has this. */
  bool (*flush)(Node *node);
  /* Emits all of its output, for stages that are new. */
  bool (*replay)(Node *node);
  /* Appends its output to a buffer of Counted, in order. False without memory. */
  bool (*list)(const Node *node, Buffer *rows);
  /* Of a stage with state: derives each row of its output; see trace.h. */
  bool (*trace)(Node *node, Trace *trace);
  /* Follows the bags, which have been undone unless the changes are kept, and are then swept. */
  void (*tidy)(Node *node, bool is_kept);
  /* Frees what it has beside its bags and its arena. */
  void (*release)(Node *node);
} NodeClass;

enum { NODE_BAGS = 3 };

typedef struct Edge {
  Node *consumer;
  uint32_t input;
} Edge;

/* A field that a stage's selectors name, and that no row has had so far. */
typedef struct Unseen {
  Value field;
  bool was_missed; /* a row has come without it */
} Unseen;

/* Where a stage looks for what it receives, so that this can be fetched ahead. Any may be unset. */
typedef struct Layout {
  const Bag *rows;
  Value selectors; /* for its keys */
  const Bag *keys; /* if it has `rows`, each payload here begins with the id of one of them */
} Layout;

struct Node {
  const NodeClass *class;
  Flow *flow;
  Arena arena;    /* lasts as long as the node */
  Value settings; /* a record; lua/weir/flow/operators.lua makes them */
  Node **inputs;
  uint32_t *edges; /* for each input, where this stage is among its consumers */
  uint32_t input_count;
  Callback *callbacks; /* by number, less one; the host sets these if any has a kernel */
  uint32_t callback_count;
  Unseen *unseen; /* at first, the `fields` of its settings */
  uint32_t unseen_count;
  Buffer consumers; /* Edge */
  Bag bags[NODE_BAGS];
  Layout layout;
  int64_t work;    /* changes that it has handled, and entries that it has looked at */
  bool is_in_loop; /* it depends on the variable of an `iterate` */
  bool has_run;    /* it has been flushed */
  size_t pins;     /* changes that are staged for it */
  /* the flow's own */
  uint64_t age;
  bool is_due, is_touched, is_new, is_wanted, is_removed;
  Node *older, *newer, *next_touched;
  /* those of the latest trace */
  uint32_t facts_before, last_fact;
  bool feeds_group, follows_group;
};

/* The owner of the callbacks, which a node knows by number. */
typedef struct Host Host;
struct Host {
  /* The result stands on the flow's scratch; of a test, it is a boolean. */
  bool (*call)(Host *host, Node *node, int64_t callback, const Value *arguments, int count,
               bool is_test, Value *result);
  /* The same for the function of an update, which the transaction knows by number. */
  bool (*update)(Host *host, int64_t function, Value row, Value *result);
  /* Whether all that a callback's kernel took from Lua is still the same. */
  bool (*is_current)(Host *host, Node *node, int64_t callback);
};

/* A Flow that is zeroed but for its store's seed is empty. */
struct Flow {
  Store store;
  Host *host;
  Arena scratch; /* for one change of a stage with state, and all that is made of it */
  Problem problem;
  const Node *blamed; /* for the problem */
  Value blamed_item;  /* or nil */
  Node *newest;
  uint64_t made;
  size_t node_count;
  size_t pins; /* those of all its stages */
  Buffer due;  /* a heap of Node *, with room for all */
  Node *touched;
  Buffer wanted;  /* Node *: the old stages that new ones need, or those of a trace */
  Trace *tracing; /* it gets what stages pass on */
  uint64_t epoch; /* the host changes this whenever Lua code may have run */
  bool is_attaching;
};

/* The class of this name, or NULL. */
const NodeClass *flow_class(const char *name);

/* Adds a stage after its inputs, with a copy of the settings. NULL without memory. */
Node *flow_add(Flow *flow, const NodeClass *class, Value settings, Node *const *inputs,
               uint32_t count);

/* Frees a stage that has no consumers, between transactions; one with pins, when they go. */
void flow_remove(Flow *flow, Node *node);

static inline void node_pin(Node *node) {
  node->pins++;
  node->flow->pins++;
}

static inline void node_unpin(Node *node) {
  node->flow->pins--;
  if (--node->pins == 0 && node->is_removed)
    flow_remove(node->flow, node);
}

/* Brings the new stages up to date. After a failure they must be removed. */
bool flow_attach(Flow *flow);

/* Lists in `wanted` all the stages that one needs, newest first, until flow_finish. */
bool flow_want_upstream(Flow *flow, const Node *node);

/* Flushes stages until none is due. */
bool flow_propagate(Flow *flow);

/* Keeps or undoes all that has changed. It cannot fail. */
void flow_finish(Flow *flow, bool is_kept);

void flow_free(Flow *flow);

/* For stages */

void node_make_due(Node *node);

/* The innermost stage is the first to hear of a failure. Returns false. */
bool node_blame(const Node *node, Value item);

/* Gives a change to the consumers. */
bool node_pass(Node *node, Item *item, int64_t delta);

/* The same for many, which each consumer gets in turn. It resets the scratch. */
bool node_pass_many(Node *node, Passage passage);

/* Gives a stage the changes one by one. */
bool node_receive_each(Node *node, uint32_t input, Passage passage);

/* As node_pass, from `flush` or `replay`; the scratch is then reset. */
bool node_emit(Node *node, Item item, int64_t delta);

/* As node_emit, for a count that went from `before` to `after`, and may be in doubt. */
bool node_emit_change(Node *node, Item item, int64_t before, int64_t after, bool is_doubted);

/* Emit what a bag's entries gained in this step, or all that they hold. */
bool node_emit_changes(Node *node, const Bag *bag);
bool node_emit_all(Node *node, const Bag *bag);

/* The callback with this number, if it can still run in C; or NULL. */
Callback *node_lifted_callback(Node *node, int64_t number);

/* Calls a callback on an item. The result lasts until it is called again, or the scratch is reset.
 */
bool node_call(Node *node, int64_t callback, Value item, bool is_test, Value *result);

static inline void node_forget_unseen(Node *node, uint32_t number) {
  node->unseen[number] = node->unseen[--node->unseen_count];
}

/* Nil where it is absent. */
static inline Value node_setting(Value settings, const char *name) {
  return value_get(settings, value_text(text_of(name)));
}

#endif
