#include "lift/path.h"

#include "batch/compare.h"

enum { MOST_WORK = 1 << 20, MOST_STORES = 512 };

static const Symbol UNUSABLE = {.slot = SLOT_NONE};

void *compiler_alloc(Compiler *compiler, size_t size) {
  compiler->work += (uint32_t)(size < MOST_WORK ? size / sizeof(Symbol) + 1 : MOST_WORK);
  if (compiler->work > MOST_WORK)
    builder_refuse(&compiler->builder, "the function is too long");
  void *memory = compiler->builder.is_refused ? NULL : arena_alloc(&compiler->scratch, size);
  if (memory == NULL)
    builder_refuse(&compiler->builder, "not enough memory");
  return memory;
}

Symbol symbol_known(Compiler *compiler, Value value) {
  if (value.type == VALUE_OPAQUE)
    return (Symbol){.slot = SLOT_NONE, .object = value.as.address};
  if (value.type == VALUE_NIL)
    return symbol_of(compiler->builder.nil);
  if (!value_copy(&value, compiler->builder.arena))
    builder_refuse(&compiler->builder, "not enough memory");
  return symbol_of(builder_constant(&compiler->builder, value));
}

Symbol symbol_new_table(Compiler *compiler) {
  if (compiler->tables == MOST_STORES)
    builder_refuse(&compiler->builder, "the function is too long");
  return (Symbol){.slot = compiler->builder.marker, .table = ++compiler->tables};
}

Slot symbol_slot(Compiler *compiler, Symbol symbol) {
  if (symbol.object != NULL)
    builder_refuse(&compiler->builder, "uses %s as a value", symbol.object->name);
  else if (symbol.slot == SLOT_NONE)
    builder_refuse(&compiler->builder, "uses a table or a function that a branch chose");
  return compiler->builder.is_refused ? compiler->builder.nil : symbol.slot;
}

/* Stores */

static const Store *find_store(const Store *store, uint16_t table, Value key) {
  while (store != NULL && !(store->table == table && value_equal(store->key, key)))
    store = store->older;
  return store;
}

bool path_holds(const Path *path, const Store *store) {
  return find_store(path->stores, store->table, store->key) == store;
}

static void add_store(Compiler *compiler, const Store **stores, Store fresh) {
  fresh.older = *stores;
  fresh.depth = *stores == NULL ? 1 : (*stores)->depth + 1;
  if (fresh.depth > MOST_STORES)
    builder_refuse(&compiler->builder, "the function is too long");
  Store *store = compiler_alloc(compiler, sizeof *store);
  if (store != NULL) {
    *store = fresh;
    *stores = store;
  }
}

static Slot field_of_item(Builder *builder, Value key) {
  for (uint32_t slot = 0; slot < builder->count; slot++) {
    if (builder->ops[slot].code == OP_FIELD && value_equal(builder->ops[slot].constant, key))
      return (Slot)slot;
  }
  return builder_add(builder, (Op){.code = OP_FIELD, .constant = key});
}

static Symbol read_stored(Compiler *compiler, const Store *stores, uint16_t table, Value key) {
  const Store *store = find_store(stores, table, key);
  if (store != NULL)
    return store->value;
  return symbol_of(table == ITEM_TABLE ? field_of_item(&compiler->builder, key)
                                       : compiler->builder.nil);
}

/* In a row two spellings may be one column, and only the data can tell. */
static void check_spelling(Compiler *compiler, const Store *store, Value key) {
  for (; store != NULL && key.type == VALUE_TEXT; store = store->older) {
    if (store->table == ITEM_TABLE && store->key.type == VALUE_TEXT &&
        !value_equal(store->key, key) &&
        text_equal_in_any_case(value_as_text(store->key), value_as_text(key)))
      builder_refuse(&compiler->builder, "spells the field %s in two ways",
                     text_excerpt(value_as_text(key)).string);
  }
}

/* Lets the lanes exit in which the symbol is no table, and gives the key if it is of use. */
static bool open_table(Compiler *compiler, const Path *path, Symbol table, Symbol key,
                       Value *name) {
  Builder *builder = &compiler->builder;
  const Value *known = builder_known(builder, symbol_slot(compiler, key));
  *name = known == NULL ? value_nil() : value_as_key(*known);
  if (name->type != VALUE_TEXT && name->type != VALUE_INTEGER)
    builder_refuse(builder, "indexes a table that it makes or changes by a computed key");
  if (find_store(path->stores, table.table, value_nil()) != NULL)
    symbol_slot(compiler, UNUSABLE);
  if (table.table == ITEM_TABLE)
    check_spelling(compiler, path->stores, *name);
  if (table.slot != builder->marker)
    BUILD(builder, OP_NEED_TABLE, path->lanes, table.slot);
  return !builder->is_refused;
}

static Symbol get_from_object(Compiler *compiler, const Path *path, const Object *table, Slot key) {
  Builder *builder = &compiler->builder;
  const Value *known = builder_known(builder, key);
  Value value = value_nil();
  const Lookup *lookup = NULL;
  if (table->kind != OBJECT_TABLE)
    builder_refuse(builder, "indexes %s, which is no table", table->name);
  else if (known != NULL && (known->type == VALUE_OPAQUE ||
                             !builder->host->field(builder->host, table, *known, &value)))
    builder_refuse(builder, "indexes %s, whose __index is a function", table->name);
  else if (known == NULL && (lookup = builder->host->copy(builder->host, table)) == NULL)
    builder_refuse(builder,
                   "indexes %s, which holds more than data, or is too large to watch for changes",
                   table->name);
  if (lookup == NULL)
    return symbol_known(compiler, value);
  return symbol_of(builder_add(builder, (Op){OP_LOOK_UP, path->lanes, 1, &key, .data = lookup}));
}

Symbol path_get(Compiler *compiler, const Path *path, Symbol table, Symbol key) {
  Value name;
  if (table.object != NULL)
    return get_from_object(compiler, path, table.object, symbol_slot(compiler, key));
  if (table.table == NO_TABLE)
    return symbol_of(BUILD(&compiler->builder, OP_GET, path->lanes, symbol_slot(compiler, table),
                           symbol_slot(compiler, key)));
  return open_table(compiler, path, table, key, &name)
             ? read_stored(compiler, path->stores, table.table, name)
             : UNUSABLE;
}

void path_set(Compiler *compiler, Path *path, Symbol table, Symbol key, Symbol value) {
  Value name;
  compiler->stores_in_value |=
      !compiler->builder.is_refused && table.object == NULL && table.table == NO_TABLE;
  if (table.object != NULL)
    builder_refuse(&compiler->builder, "writes to %s", table.object->name);
  else if (table.table == NO_TABLE)
    builder_refuse(&compiler->builder, "writes to a table inside the item");
  else if (open_table(compiler, path, table, key, &name))
    add_store(compiler, &path->stores, (Store){.table = table.table, .key = name, .value = value});
}

/* Tests */

/* 1 or 0 if all lanes pass or fail for certain, and otherwise -1. */
static int foresee(const Builder *builder, const Op *test) {
  const Value *a = builder_known(builder, test->inputs[0]);
  const Value *b = builder_known(builder, test->inputs[test->count - 1]);
  if (a == NULL || b == NULL || test->code == OP_IS_LESS || test->code == OP_IS_AT_MOST)
    return -1;
  if (test->code == OP_IS_EQUAL && a->type == b->type)
    return a->type == VALUE_FLOAT || a->type == VALUE_OPAQUE ? -1 : value_equal(*a, *b);
  if (test->code == OP_IS_EQUAL)
    return value_is_number(*a) && value_equal(*a, *b);
  if (test->code == OP_IS_NIL)
    return a->type == VALUE_NIL;
  return value_says_yes(*a) || (test->code == OP_IS_TRUE && a->type == VALUE_NULL);
}

/* A test of a value that a branch chose is often that branch itself. */
static bool test_choice(Compiler *compiler, Slot lanes, Op test, Slot outcomes[2]) {
  Builder *builder = &compiler->builder;
  const Op *choice = &builder->ops[test.inputs[0]];
  if (test.count != 1 || choice->code != OP_CHOOSE || choice->where != lanes)
    return false;
  Slot sides[2][2];
  for (size_t side = 0; side < 2; side++) {
    test.inputs = &choice->inputs[2 * side + 1];
    path_test(compiler, choice->inputs[2 * side], test, sides[side]);
  }
  for (int outcome = 0; outcome < 2; outcome++)
    outcomes[outcome] = builder_union(builder, sides[0][outcome], sides[1][outcome]);
  return true;
}

void path_test(Compiler *compiler, Slot lanes, Op test, Slot outcomes[2]) {
  Builder *builder = &compiler->builder;
  int verdict = builder->is_refused ? 1 : foresee(builder, &test);
  outcomes[0] = verdict == 1 ? lanes : SLOT_NONE;
  outcomes[1] = verdict == 0 ? lanes : SLOT_NONE;
  if (verdict >= 0 || test_choice(compiler, lanes, test, outcomes))
    return;
  test.where = lanes;
  outcomes[0] = builder_add(builder, test);
  outcomes[1] = builder_add(builder, (Op){.code = OP_OTHERWISE, .where = outcomes[0]});
}

/* Merging */

typedef struct Merging {
  Compiler *compiler;
  const Path *sides[2];
  Path result;
} Merging;

static Symbol merge_symbols(Merging *merging, Symbol a, Symbol b);

static void merge_field(Merging *merging, const uint16_t tables[2], uint16_t into, Value key) {
  Symbol values[2];
  for (int side = 0; side < 2; side++)
    values[side] =
        key.type == VALUE_NIL
            ? UNUSABLE
            : read_stored(merging->compiler, merging->sides[side]->stores, tables[side], key);
  Symbol merged = merge_symbols(merging, values[0], values[1]);
  add_store(merging->compiler, &merging->result.stores,
            (Store){.table = into, .key = key, .value = merged});
}

/* Two tables of the function's own become one, and whatever else refers to either is lost. */
static uint16_t unite_tables(Merging *merging, const uint16_t tables[2]) {
  Compiler *compiler = merging->compiler;
  for (int side = 0; side < 2; side++) {
    if (tables[side] == ITEM_TABLE ||
        find_store(merging->result.stores, tables[side], value_nil()) != NULL)
      return NO_TABLE;
  }
  uint16_t united = symbol_new_table(compiler).table;
  for (int side = 0; side < 2; side++)
    add_store(compiler, &merging->result.stores, (Store){.table = tables[side], .value = UNUSABLE});
  for (int side = 0; side < 2; side++) {
    for (const Store *store = merging->sides[side]->stores; store != NULL; store = store->older) {
      if (store->table == tables[side] && !compiler->builder.is_refused &&
          find_store(merging->result.stores, united, store->key) == NULL)
        merge_field(merging, tables, united, store->key);
    }
  }
  return united;
}

static Symbol merge_symbols(Merging *merging, Symbol a, Symbol b) {
  if (a.slot == SLOT_NONE || b.slot == SLOT_NONE)
    return a.object == b.object ? (Symbol){.slot = SLOT_NONE, .object = a.object} : UNUSABLE;
  Symbol merged = {.slot = a.slot, .table = a.table == NO_TABLE ? b.table : a.table};
  if (a.table != b.table && a.table != NO_TABLE && b.table != NO_TABLE) {
    merged.table = unite_tables(merging, (uint16_t[]){a.table, b.table});
    if (merged.table == NO_TABLE)
      return UNUSABLE;
  }
  if (a.slot != b.slot)
    merged.slot = BUILD(&merging->compiler->builder, OP_CHOOSE, merging->result.lanes,
                        merging->sides[0]->lanes, a.slot, merging->sides[1]->lanes, b.slot);
  return merged;
}

static const Store *common_stores(const Store *a, const Store *b) {
  while (a != b && a != NULL && b != NULL) {
    if (a->depth > b->depth)
      a = a->older;
    else
      b = b->older;
  }
  return a == b ? a : NULL;
}

static void merge_stores(Merging *merging) {
  const Store *common = merging->result.stores =
      common_stores(merging->sides[0]->stores, merging->sides[1]->stores);
  uint32_t depth = common == NULL ? 0 : common->depth;
  for (int side = 0; side < 2; side++) {
    for (const Store *store = merging->sides[side]->stores; store != common; store = store->older) {
      const Store *merged = find_store(merging->result.stores, store->table, store->key);
      if (store->table == ITEM_TABLE)
        check_spelling(merging->compiler, merging->result.stores, store->key);
      if (!merging->compiler->builder.is_refused && (merged == NULL || merged->depth <= depth))
        merge_field(merging, (uint16_t[]){store->table, store->table}, store->table, store->key);
    }
  }
}

void path_merge(Compiler *compiler, Path *into, const Path *other) {
  if (other->lanes == SLOT_NONE)
    return;
  Merging merging = {compiler, {into, other}, *other};
  merging.result.values = compiler_alloc(compiler, other->count * sizeof(Symbol));
  if (merging.result.values == NULL)
    return;
  memcpy(merging.result.values, other->values, other->count * sizeof(Symbol));
  if (into->lanes != SLOT_NONE) {
    merging.result.lanes = builder_union(&compiler->builder, into->lanes, other->lanes);
    merge_stores(&merging);
    for (uint32_t i = 0; i < other->count; i++)
      merging.result.values[i] = merge_symbols(&merging, into->values[i], other->values[i]);
  }
  *into = merging.result;
}
