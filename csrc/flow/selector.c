#include "flow/selector.h"

#include "batch/compare.h"
#include "batch/path.h"

/* A row may lack a field for good reasons, so only a name that looks like a slip is refused. */
static bool is_slip(const Shape *shape, Value name) {
  if (!shape->complete || name.type != VALUE_TEXT || shape_find(shape, name) >= 0 ||
      shape_may_nest(shape, name))
    return false;
  for (uint32_t i = 0; i < shape->declared; i++) {
    Value key = shape->fields[i].key;
    if (key.type == VALUE_TEXT && text_is_slip_for(value_as_text(name), value_as_text(key)))
      return true;
  }
  return false;
}

static void note_field(Node *node, Value field, bool is_there) {
  for (uint32_t i = node->unseen_count; i-- > 0;) {
    if (!value_equal(node->unseen[i].field, field))
      continue;
    if (is_there)
      node_forget_unseen(node, i);
    else
      node->unseen[i].was_missed = true;
  }
}

static bool select_field(Node *node, Value item, Value field, Value *value) {
  Problem *problem = &node->flow->problem;
  if (!value_is_table(item))
    return problem_set(problem, PROBLEM_DATA, "%s has no fields", value_describe_type(item));
  *value = value_select(item, field);
  if (value->type == VALUE_NIL && item.type == VALUE_RECORD &&
      is_slip(item.as.record->shape, field))
    return shape_refuse_column(item.as.record->shape, field, "", problem);
  note_field(node, field, value->type != VALUE_NIL);
  return true;
}

bool select_value(Node *node, Value selector, Value item, Value *value) {
  *value = item;
  if (selector_is_field(selector) && !select_field(node, item, selector, value))
    return false;
  if (selector.type == VALUE_ARRAY &&
      !node_call(node, selector.as.items[0].as.integer, item, false, value))
    return false;
  if (value->type == VALUE_NIL)
    *value = value_null();
  return selector.type != VALUE_ARRAY || node->callback_count == 0 ||
         value_copy(value, &node->flow->scratch) || problem_no_memory(&node->flow->problem);
}

bool select_key(Node *node, Value selectors, Value item, Item *key) {
  *key = (Item){0};
  if (selectors.length == 1)
    return select_value(node, selectors.as.items[0], item, &key->value);
  Value *parts = ARENA_NEW(&node->flow->scratch, Value, selectors.length);
  if (parts == NULL)
    return problem_no_memory(&node->flow->problem);
  key->value = value_array(parts, selectors.length, false);
  for (uint32_t i = 0; i < selectors.length; i++) {
    if (!select_value(node, selectors.as.items[i], item, &parts[i]))
      return false;
  }
  return true;
}

bool key_has_null(Value selectors, Value key) {
  for (uint32_t i = 0; i < selectors.length; i++) {
    if (value_is_missing(key_part(selectors, key, i)))
      return true;
  }
  return false;
}

Sighting *sightings_new(Arena *arena, uint32_t count) {
  Sighting *sightings = ARENA_NEW(arena, Sighting, count);
  for (uint32_t i = 0; sightings != NULL && i < count; i++)
    sightings[i] = (Sighting){0};
  return sightings;
}

void sighting_add(Sighting *sighting, Value selector, Value item, int64_t delta) {
  if (!selector_is_field(selector) || item.type != VALUE_RECORD)
    return;
  const Record *row = item.as.record;
  int field = shape_find(row->shape, selector);
  Untyped seen = {0};
  if (field >= 0)
    untyped_count(&seen, (Key){&row->cells[field], row->shape->fields[field].untyped},
                  selection_all(1));
  sighting->now.filled += seen.filled * delta;
  sighting->now.numbers += seen.numbers * delta;
}
