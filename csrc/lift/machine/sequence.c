/* The table library, and packs: arrays of results or arguments, which may hold nil. */
#include <stdlib.h>

#include "lift/machine/scalar_value.h"

enum { MOST_RESULTS = 10000 }; /* far below what Lua's stack takes */

Value evaluate_new_table(const Value *in, Scope *scope) {
  (void)in;
  const Table *table = table_new(scope->seed, scope->arena);
  return table == NULL ? lane_exit() : value_table(table);
}

/* (values...), for the fields of the shape that is the `data`. */
Value evaluate_new_record(const Value *in, Scope *scope) {
  const Table *table = table_of_record(scope->op->data, in, scope->seed, scope->arena);
  return table == NULL ? lane_exit() : value_table(table);
}

/* NULL unless the lane may change the table, and its length is certain. */
static Table *own_sequence(Value value) {
  Table *table = own_table(value);
  return table != NULL && table->strays == 0 ? table : NULL;
}

/* table.insert(table, place, value) */
Value evaluate_insert(const Value *in, Scope *scope) {
  Table *table = own_sequence(in[0]);
  int64_t end = table == NULL ? 0 : (int64_t)table->length + 1, place = 0;
  if (table == NULL || !integer_or(in[1], 0, &place) || place < 1 || place > end ||
      (in[2].type == VALUE_NIL && place < end) ||
      !table_set(table, value_integer(end), in[2], scope->arena))
    return lane_exit();
  if (place == end)
    return value_nil();
  memmove(table->items + place, table->items + place - 1, (size_t)(end - place) * sizeof(Value));
  table->items[place - 1] = in[2];
  return scope_pay(scope, (size_t)(end - place)) ? value_nil() : lane_exit();
}

/* table.remove(table, place) */
Value evaluate_remove(const Value *in, Scope *scope) {
  Table *table = own_sequence(in[0]);
  int64_t place = 0;
  if (table == NULL || !integer_or(in[1], table->length, &place))
    return lane_exit();
  if (place == (int64_t)table->length + 1 || (place == 0 && table->length + table->count == 0))
    return value_nil();
  if (place < 1 || place > table->length || !scope_pay(scope, table->length - (size_t)place))
    return lane_exit();
  Value removed = table->items[place - 1];
  memmove(table->items + place - 1, table->items + place,
          (table->length-- - (size_t)place) * sizeof(Value));
  return removed;
}

/* table.sort(table). Lua's sort is not stable, so equal items must be beyond telling apart. */
Value evaluate_sort(const Value *in, Scope *scope) {
  enum { FUEL_FOR_AN_ITEM = 32 };
  Table *table = own_sequence(*in);
  if (table == NULL)
    return lane_exit();
  for (uint32_t i = 0; i < table->length; i++) {
    Value item = table->items[i];
    if (!value_surely_orders(item, table->items[0].type) ||
        (item.type == VALUE_FLOAT && isnan(item.as.real)) ||
        !scope_pay(scope, FUEL_FOR_AN_ITEM * ((size_t)item.length + 8)))
      return lane_exit();
  }
  if (table->length > 1)
    sort_by_leading_value(table->items, table->length, sizeof(Value));
  for (uint32_t i = 1; i < table->length; i++) {
    Value a = table->items[i - 1], b = table->items[i];
    if (a.type != VALUE_TEXT && value_equal(a, b) &&
        (a.type != b.type || a.as.integer != b.as.integer))
      return lane_exit();
  }
  return value_nil();
}

/* The items from `first` to `last` of a table, and how many places follow them up to `last`. */
static Value slice(Value table, Value first, Value last, int64_t *missing) {
  Value items = sequence_of(table);
  int64_t from = 0, to = 0;
  *missing = 0;
  if (items.type != VALUE_ARRAY || !integer_or(first, 1, &from) ||
      !integer_or(last, items.length, &to) || from < 1)
    return lane_exit();
  int64_t end = to < items.length ? to : items.length;
  int64_t present = from > end ? 0 : end - from + 1;
  *missing = from > to ? 0 : to - from + 1 - present;
  return value_array(present == 0 ? NULL : items.as.items + from - 1, (size_t)present, false);
}

/* table.concat(table, separator, first, last) */
Value evaluate_join(const Value *in, Scope *scope) {
  int64_t missing = 0;
  Value items = slice(in[0], in[2], in[3], &missing);
  if (items.type != VALUE_ARRAY || missing > 0 ||
      (in[1].type != VALUE_NIL && in[1].type != VALUE_TEXT))
    return lane_exit();
  Text separator = in[1].type == VALUE_TEXT ? value_as_text(in[1]) : (Text){0};
  return text_join(items.as.items, items.length, separator, scope);
}

/* A pack of `count` values, then those of `rest`, then nils. */
static Value pack(const Value *values, size_t count, Value rest, int64_t nils, Scope *scope) {
  size_t length = count + rest.length + (size_t)nils;
  Value *items = length <= MOST_RESULTS ? scope_alloc(scope, length * sizeof *items) : NULL;
  for (size_t i = 0; items != NULL && i < length; i++)
    items[i] = i < count                 ? values[i]
               : i - count < rest.length ? rest.as.items[i - count]
                                         : value_nil();
  return items == NULL ? lane_exit() : value_array(items, length, false);
}

/* table.unpack(table, first, last), as a pack. */
Value evaluate_unpack(const Value *in, Scope *scope) {
  int64_t missing = 0;
  Value items = slice(in[0], in[1], in[2], &missing);
  return items.type == VALUE_ARRAY && missing <= MOST_RESULTS ? pack(in, 0, items, missing, scope)
                                                              : lane_exit();
}

/* (values..., a pack or nil) */
Value evaluate_pack(const Value *in, Scope *scope) {
  uint32_t count = scope->op->count - 1U;
  return pack(in, count, in[count], 0, scope);
}

/* (table, the key before the first, a pack) */
Value evaluate_set_list(const Value *in, Scope *scope) {
  Table *table = own_table(in[0]);
  for (uint32_t i = 0; table != NULL && i < in[2].length; i++) {
    if (!table_set(table, value_integer(in[1].as.integer + i + 1), in[2].as.items[i], scope->arena))
      return lane_exit();
  }
  return table == NULL ? lane_exit() : value_nil();
}

/* (a pack, whether the greatest is wanted or the least) */
Value evaluate_extreme(const Value *in, Scope *scope) {
  if (in->length == 0 || !scope_pay(scope, 8 * (size_t)in->length))
    return lane_exit();
  Value best = in->as.items[0];
  for (uint32_t i = 0; i < in->length; i++)
    best = in[1].as.boolean ? scalar_max(best, in->as.items[i], best, scope)
                            : scalar_min(best, in->as.items[i], best, scope);
  return best;
}

/* (a pack, the least and the most values that it may have) */
Value evaluate_need_count(const Value *in, Scope *scope) {
  (void)scope;
  return in->length >= in[1].as.integer && in->length <= in[2].as.integer ? value_nil()
                                                                          : lane_exit();
}
