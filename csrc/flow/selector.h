/*
 * Selectors in a stage's settings: a field's name or index; an array of one number, that of a
 * callback; or false, for the item itself.
 */
#ifndef WEIR_FLOW_SELECTOR_H
#define WEIR_FLOW_SELECTOR_H

#include "flow/flow.h"
#include "relation/untyped.h"

static inline bool selector_is_field(Value selector) {
  return selector.type == VALUE_TEXT || selector.type == VALUE_INTEGER;
}

/* Gives null for an absent field. The result stands on the item or on the flow's scratch. */
bool select_value(Node *node, Value selector, Value item, Value *value);

/* For an array of selectors: what the only one gives, or else an array of what each does. */
bool select_key(Node *node, Value selectors, Value item, Item *key);

static inline Value key_part(Value selectors, Value key, uint32_t number) {
  return selectors.length == 1 ? key : key.as.items[number];
}

bool key_has_null(Value selectors, Value key);

/* What a selector that orders has seen of untyped cells. See relation/untyped.h. */
typedef struct Sighting {
  Untyped now, committed;
} Sighting;

/* NULL without memory. */
Sighting *sightings_new(Arena *arena, uint32_t count);

void sighting_add(Sighting *sighting, Value selector, Value item, int64_t delta);

static inline void sighting_settle(Sighting *sighting, bool is_kept) {
  sighting->now = sighting->committed = is_kept ? sighting->now : sighting->committed;
}

#endif
