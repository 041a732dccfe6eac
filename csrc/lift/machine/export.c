/*
 * What leaves a program. A value has no identity: each time that it reaches Lua, its tables are
 * made afresh. So a lane exits if its output would hold one table twice, or share one with Lua.
 */
#include "batch/shape.h"
#include "lift/machine/scalar_value.h"

enum { DEEPEST_TABLE = 16, MOST_ROOTS = 16, MOST_NESTED = 64 };

/* The arrays and records in some values, or in their Tables. */
typedef struct Roots {
  Value values[MOST_ROOTS];
  uint32_t count;
} Roots;

static bool find_roots(const Value *values, size_t count, size_t stride, int depth, Roots *roots,
                       Scope *scope) {
  for (size_t i = 0; i < count; i++) {
    Value value = values[i * stride];
    const Table *table = value.as.address;
    if (value_is_table(value)) {
      if (roots->count == MOST_ROOTS)
        return false;
      roots->values[roots->count++] = value;
    } else if (value.type == VALUE_TABLE &&
               (depth == DEEPEST_TABLE ||
                !scope_pay(scope, 8 * ((size_t)table->length + table->count + 1)) ||
                !find_roots(table->items, table->length, 1, depth + 1, roots, scope) ||
                (table->count > 0 &&
                 !find_roots(&table->entries->value, table->count, 2, depth + 1, roots, scope)))) {
      return false;
    }
  }
  return true;
}

/* (value, what was in its place): it holds no table but the lane's own, unless it stays put. */
Value evaluate_need_unshared(const Value *in, Scope *scope) {
  if (!is_object(*in) || (in[0].type == in[1].type && in[0].as.address == in[1].as.address &&
                          in[0].length == in[1].length && in[0].marked == in[1].marked))
    return value_nil();
  Roots roots;
  roots.count = 0;
  return find_roots(in, 1, 1, 0, &roots, scope) && roots.count == 0 ? value_nil() : lane_exit();
}

typedef struct Seen {
  const void *addresses[MOST_NESTED];
  uint32_t count;
} Seen;

static bool see_once(const Value *values, size_t count, Seen *seen) {
  for (const Value *value = values; value < values + count; value++) {
    if (!value_is_table(*value))
      continue;
    for (uint32_t i = 0; i < seen->count; i++) {
      if (seen->addresses[i] == value->as.address)
        return false;
    }
    if (seen->count == MOST_NESTED)
      return false;
    seen->addresses[seen->count++] = value->as.address;
    if (value->type == VALUE_ARRAY
            ? value->length > 0 && !see_once(value->as.items, value->length, seen)
            : !see_once(value->as.record->cells, value->as.record->shape->count, seen))
      return false;
  }
  return true;
}

/* (values...): no array or record is in them twice. */
Value evaluate_need_distinct(const Value *in, Scope *scope) {
  Roots roots;
  Seen seen;
  roots.count = seen.count = 0;
  return find_roots(in, scope->op->count, 1, 0, &roots, scope) &&
                 (roots.count < 2 || see_once(roots.values, roots.count, &seen))
             ? value_nil()
             : lane_exit();
}

static bool has_keys(const RecentShape *recent, const Table *table) {
  if (recent->shape == NULL || recent->shape->count != table->count)
    return false;
  for (uint32_t i = 0; i < table->count; i++) {
    Value a = recent->keys[i], b = table->entries[i].key;
    bool is_same_text = a.type == VALUE_TEXT && b.type == VALUE_TEXT && a.as.bytes == b.as.bytes &&
                        a.length == b.length;
    if (!is_same_text && !value_equal(a, b))
      return false;
  }
  return true;
}

static bool learn_shape(RecentShape *recent, const Table *table, Arena *arena) {
  uint32_t count = table->count;
  Field *fields = ARENA_NEW(arena, Field, count);
  Value *keys = ARENA_NEW(arena, Value, count);
  uint32_t *places = ARENA_NEW(arena, uint32_t, count);
  if (fields == NULL || keys == NULL || places == NULL)
    return false;
  for (uint32_t i = 0; i < count; i++) {
    fields[i] = (Field){.key = keys[i] = table->entries[i].key};
    if (keys[i].type == VALUE_NULL)
      return false;
  }
  sort_by_leading_value(fields, count, sizeof *fields);
  const Shape *shape =
      shape_new(arena, &(Shape){.kind = SHAPE_PLAIN, .count = count, .fields = fields});
  for (uint32_t i = 0; shape != NULL && i < count; i++)
    places[i] = (uint32_t)shape_find_exact(shape, keys[i]);
  *recent = (RecentShape){shape, keys, places};
  return shape != NULL;
}

/* False without memory, or for a key that no record has. */
static bool find_shape(const Table *table, Scope *scope, RecentShape *found) {
  if (scope->shapes == NULL) {
    scope->shapes = ARENA_NEW(scope->arena, RecentShape, RECENT_SHAPES);
    if (scope->shapes == NULL)
      return false;
    memset(scope->shapes, 0, RECENT_SHAPES * sizeof *scope->shapes);
  }
  RecentShape *recent = &scope->shapes[table->count % RECENT_SHAPES];
  bool is_found = has_keys(recent, table) || learn_shape(recent, table, scope->arena);
  *found = *recent;
  return is_found;
}

static Value freeze_table(Value value, int depth, Scope *scope);

static inline bool freeze(Value *value, int depth, Scope *scope) {
  if (value->type == VALUE_TABLE)
    *value = freeze_table(*value, depth, scope);
  return value->type != VALUE_EXIT;
}

static Value freeze_entries(const Table *table, int depth, Scope *scope) {
  RecentShape known;
  Record *record = find_shape(table, scope, &known) ? record_new(scope->arena, known.shape) : NULL;
  for (uint32_t i = 0; record != NULL && i < table->count; i++) {
    record->cells[known.places[i]] = table->entries[i].value;
    if (!freeze(&record->cells[known.places[i]], depth + 1, scope))
      return lane_exit();
  }
  return record == NULL ? lane_exit() : value_record(record);
}

static Value freeze_table(Value value, int depth, Scope *scope) {
  Table *table = own_table(value);
  if (table == NULL || table->is_frozen || depth == DEEPEST_TABLE || scope_is_spent(scope))
    return lane_exit();
  table->is_frozen = true;
  if (table->length == 0)
    return freeze_entries(table, depth, scope);
  for (uint32_t i = 0; i < table->count; i++) {
    if (table->entries[i].value.type != VALUE_NIL)
      return lane_exit();
  }
  for (uint32_t i = 0; i < table->length; i++) {
    if (!freeze(&table->items[i], depth + 1, scope))
      return lane_exit();
  }
  return value_array(table->items, table->length, false);
}

/* (value), with each of its Tables as an array or a record. The Tables are of no more use. */
Value evaluate_freeze(const Value *in, Scope *scope) {
  Value value = *in;
  freeze(&value, 0, scope);
  return value;
}

/* (value): an array, which an empty table is too. */
Value evaluate_as_array(const Value *in, Scope *scope) {
  (void)scope;
  if (in->type == VALUE_RECORD && in->as.record->shape->count == 0)
    return value_array(NULL, 0, false);
  return in->type == VALUE_ARRAY ? *in : lane_exit();
}
