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

static bool add_root(Roots *roots, Value value) {
  if (roots->count == MOST_ROOTS)
    return false;
  roots->values[roots->count++] = value;
  return true;
}

static bool find_roots(const Value *values, size_t count, size_t stride, int depth, Roots *roots,
                       Scope *scope);

static bool find_roots_in(const Table *table, int depth, Roots *roots, Scope *scope) {
  const Record *record = table->record;
  return depth < DEEPEST_TABLE &&
         scope_pay(scope, 8 * ((size_t)table->length + table->count + 1)) &&
         find_roots(table->items, table->length, 1, depth + 1, roots, scope) &&
         (record == NULL ||
          find_roots(record->cells, record->shape->count, 1, depth + 1, roots, scope)) &&
         (table->count == 0 ||
          find_roots(&table->entries->value, table->count, 2, depth + 1, roots, scope));
}

static bool find_roots(const Value *values, size_t count, size_t stride, int depth, Roots *roots,
                       Scope *scope) {
  for (size_t i = 0; i < count; i++) {
    Value value = values[i * stride];
    if (value_is_table(value)
            ? !add_root(roots, value)
            : value.type == VALUE_TABLE && !find_roots_in(value.as.address, depth, roots, scope))
      return false;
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

static bool are_distinct(const Roots *roots) {
  Seen seen;
  seen.count = 0;
  return roots->count < 2 || see_once(roots->values, roots->count, &seen);
}

/* (values...): no array or record is in them twice. */
Value evaluate_need_distinct(const Value *in, Scope *scope) {
  Roots roots;
  roots.count = 0;
  return find_roots(in, scope->op->count, 1, 0, &roots, scope) && are_distinct(&roots)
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

static bool freeze_table(Value *value, int depth, Roots *roots, Scope *scope);

/* Changes the values in place, and notes the arrays and records that were in them before. */
static inline bool freeze(Value *values, size_t count, int depth, Roots *roots, Scope *scope) {
  for (Value *value = values; value < values + count; value++) {
    if (value->type >= VALUE_ARRAY && value->type != VALUE_OPAQUE &&
        !(value->type == VALUE_TABLE ? freeze_table(value, depth, roots, scope)
                                     : add_root(roots, *value)))
      return false;
  }
  return true;
}

/* NULL where the lane must exit. */
static Record *record_of_entries(const Table *table, Scope *scope) {
  RecentShape known;
  Record *record = !scope_is_spent(scope) && find_shape(table, scope, &known)
                       ? record_new(scope->arena, known.shape)
                       : NULL;
  for (uint32_t i = 0; record != NULL && i < table->count; i++)
    record->cells[known.places[i]] = table->entries[i].value;
  return record;
}

static bool freeze_table(Value *value, int depth, Roots *roots, Scope *scope) {
  Table *table = own_table(*value);
  if (table == NULL || table->is_frozen || depth == DEEPEST_TABLE)
    return false;
  table->is_frozen = true;
  if (table->length == 0) {
    Record *record =
        table->record != NULL ? (Record *)table->record : record_of_entries(table, scope);
    *value = value_record(record);
    return record != NULL && freeze(record->cells, record->shape->count, depth + 1, roots, scope);
  }
  for (uint32_t i = 0; i < table->count; i++) {
    if (table->entries[i].value.type != VALUE_NIL)
      return false;
  }
  *value = value_array(table->items, table->length, false);
  return freeze(table->items, table->length, depth + 1, roots, scope);
}

/*
 * (value), with each of its Tables as an array or a record; no array or record may be in it twice.
 * The Tables are of no more use.
 */
Value evaluate_freeze(const Value *in, Scope *scope) {
  Value value = *in;
  Roots roots;
  roots.count = 0;
  return freeze(&value, 1, 0, &roots, scope) && are_distinct(&roots) ? value : lane_exit();
}

/* (value): an array, which an empty table is too. */
Value evaluate_as_array(const Value *in, Scope *scope) {
  (void)scope;
  if (in->type == VALUE_RECORD && in->as.record->shape->count == 0)
    return value_array(NULL, 0, false);
  return in->type == VALUE_ARRAY ? *in : lane_exit();
}
