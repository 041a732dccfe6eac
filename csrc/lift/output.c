/*
 * Tables are built here, at last. A value is a copy, so a table that the result would hold twice,
 * or share with Lua, makes its lane exit.
 */
#include "lift/output.h"

#include <stdlib.h>

#include "batch/compare.h"

enum { MOST_ROOTS = 64, DEEPEST_TABLE = 16 };

typedef struct Output {
  Compiler *compiler;
  Builder *builder;
  Path path;
  bool *is_built; /* by table */
  bool has_item;  /* the output holds the item, and with it all that is in the item */
  uint32_t root_count;
  Value roots[MOST_ROOTS]; /* the fields of the item whose tables it holds */
} Output;

static bool may_be_one_field(Value a, Value b) {
  return a.type == VALUE_TEXT && b.type == VALUE_TEXT
             ? text_equal_in_any_case(value_as_text(a), value_as_text(b))
             : value_equal(a, b);
}

/* Whether the output may hold this column's tables, since it holds them nowhere else. */
static bool claim(Output *output, Provenance own) {
  if (own.holding == HOLDS_SCALARS)
    return true;
  if (own.holding == HOLDS_ANY || output->has_item || output->root_count == MOST_ROOTS)
    return false;
  if (own.holding == HOLDS_ITEM)
    return output->has_item = output->root_count == 0;
  for (uint32_t i = 0; i < output->root_count; i++) {
    if (may_be_one_field(output->roots[i], own.root))
      return false;
  }
  output->roots[output->root_count++] = own.root;
  return true;
}

static Slot build_value(Output *output, Symbol symbol, int depth);

static int compare_stores(const void *a, const void *b) {
  return value_compare((*(const Store *const *)a)->key, (*(const Store *const *)b)->key);
}

/* The table's fields in the order of their keys. */
static const Store **list_stores(const Output *output, uint16_t table, uint16_t *count) {
  const Store *newest = output->path.stores;
  const Store **stores = compiler_alloc(output->compiler, (newest == NULL ? 0 : newest->depth) *
                                                              sizeof(const Store *));
  for (const Store *store = newest; stores != NULL && store != NULL; store = store->older) {
    if (store->table == table && path_holds(&output->path, store))
      stores[(*count)++] = store;
  }
  if (*count > 1)
    qsort(stores, *count, sizeof(const Store *), compare_stores);
  return stores;
}

static void describe_table(const Output *output, const Store **stores, Op *op) {
  Builder *builder = output->builder;
  Value *keys = builder_alloc(builder, op->count * sizeof *keys);
  Field *fields = compiler_alloc(output->compiler, op->count * sizeof *fields);
  uint32_t texts = 0, in_sequence = 0;
  for (uint32_t i = 0; keys != NULL && fields != NULL && i < op->count; i++) {
    fields[i] = (Field){.key = keys[i] = stores[i]->key};
    texts += keys[i].type == VALUE_TEXT;
    in_sequence += keys[i].type == VALUE_INTEGER && keys[i].as.integer == (int64_t)i + 1;
  }
  op->data = keys;
  if (op->code == OP_EDIT || builder->is_refused)
    return;
  if (texts < op->count && in_sequence < op->count)
    builder_refuse(builder, "makes a table that is neither a record nor an array");
  op->code = texts == op->count ? OP_RECORD : OP_ARRAY;
  op->data = shape_new(builder->arena,
                       &(Shape){.kind = SHAPE_PLAIN, .count = op->count, .fields = fields});
  if (op->data == NULL)
    builder_refuse(builder, "not enough memory");
}

static Slot build_table(Output *output, uint16_t table, int depth) {
  if (output->is_built[table] || depth == DEEPEST_TABLE ||
      (table == ITEM_TABLE && !claim(output, (Provenance){.holding = HOLDS_ITEM})))
    builder_refuse(output->builder, "gives a result that may hold one table twice");
  output->is_built[table] = true;
  Op op = {table == ITEM_TABLE ? OP_EDIT : OP_RECORD, output->path.lanes, .count = 0};
  const Store **stores = list_stores(output, table, &op.count);
  Slot *inputs = compiler_alloc(output->compiler, op.count * sizeof *inputs);
  if (stores == NULL || inputs == NULL)
    return output->builder->nil;
  for (uint32_t i = 0; i < op.count; i++)
    inputs[i] = build_value(output, stores[i]->value, depth + 1);
  describe_table(output, stores, &op);
  op.inputs = inputs;
  return builder_add(output->builder, op);
}

static Slot build_value(Output *output, Symbol symbol, int depth) {
  Builder *builder = output->builder;
  Slot slot = symbol_slot(output->compiler, symbol);
  if (symbol.table == NO_TABLE)
    return claim(output, builder->provenances[slot])
               ? slot
               : BUILD(builder, OP_NEED_SCALAR, output->path.lanes, slot);
  if (slot != builder->marker)
    BUILD(builder, OP_NEED_TABLE, output->path.lanes, slot);
  return build_table(output, symbol.table, depth);
}

static bool changes_item(const Store *store) {
  while (store != NULL && store->table != ITEM_TABLE)
    store = store->older;
  return store != NULL;
}

/* The item with what was stored in it, or SLOT_NONE if it goes on as it came. */
static Slot build_item(Output *output) {
  bool is_changed = output->path.lanes != SLOT_NONE && changes_item(output->path.stores);
  return is_changed ? build_table(output, ITEM_TABLE, 0) : SLOT_NONE;
}

static Slot build_new_item(Output *output, Symbol result, Role role) {
  Builder *builder = output->builder;
  Slot slot = symbol_slot(output->compiler, result), outcomes[2] = {SLOT_NONE, output->path.lanes};
  if (builder->ops[slot].code > OP_ATAN) /* the others give a number */
    path_test(output->compiler, output->path.lanes, (Op){OP_IS_NIL, .count = 1, .inputs = &slot},
              outcomes);
  if (role == ROLE_MAP && outcomes[0] != SLOT_NONE)
    BUILD(builder, OP_EXIT, outcomes[0], slot);
  output->path.lanes = outcomes[1];
  if (outcomes[1] == SLOT_NONE || builder->ops[slot].code == OP_ITEM)
    return SLOT_NONE;
  if (result.table != ITEM_TABLE)
    return build_value(output, result, 0);
  if (slot != builder->marker)
    BUILD(builder, OP_NEED_TABLE, output->path.lanes, slot);
  return build_item(output);
}

void output_translate(Compiler *compiler, const Path *path, Role role, Program *program) {
  Output output = {compiler, &compiler->builder, *path, .has_item = false};
  output.is_built = compiler_alloc(compiler, compiler->tables + 1U);
  if (output.is_built == NULL)
    return;
  memset(output.is_built, 0, compiler->tables + 1U);
  Symbol result = path->values[0];
  program->item = program->result = SLOT_NONE;
  if (role == ROLE_FILTER) {
    Slot slot = result.object != NULL ? output.builder->marker : symbol_slot(compiler, result),
         outcomes[2];
    path_test(compiler, path->lanes, (Op){OP_SAYS_YES, .count = 1, .inputs = &slot}, outcomes);
    output.path.lanes = outcomes[0];
  }
  if (role == ROLE_MAP || role == ROLE_FILTER_MAP)
    program->item = build_new_item(&output, result, role);
  else if (role != ROLE_FOLD)
    program->item = build_item(&output);
  if (role == ROLE_FOLD && result.table != NO_TABLE)
    builder_refuse(output.builder, "folds into a table");
  if (role == ROLE_KEY || role == ROLE_FOLD)
    program->result = build_value(&output, result, 0);
  program->kept = output.path.lanes;
}
