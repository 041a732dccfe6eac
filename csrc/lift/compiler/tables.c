#include "lift/compiler/tables.h"

#include "batch/compare.h"
#include "lift/compiler/emit.h"
#include "lift/compiler/virtual.h"
#include "lift/machine/table.h"

Symbol tables_new(Compiler *compiler, const void *constructor) {
  uint16_t table = site_table(compiler, constructor);
  if (table == NO_TABLE)
    return emit_op(compiler, (Op){.code = OP_NEW_TABLE}, NULL);
  Path *path = compiler->path;
  for (uint32_t i = path_variable_count(compiler, path); i-- > 0;)
    path_variable(path, i)->is_stale |= path_variable(path, i)->table == table;
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    if (field_note(compiler, i)->table == table)
      path->fields[i] = symbol_nil();
  }
  return (Symbol){TYPE_TABLE, SLOT_NONE, table, .known = value_table(NULL)};
}

static Symbol shared_table(const Table *table) {
  return (Symbol){TYPE_TABLE, SLOT_NONE, .is_shared = true, .known = value_table(table)};
}

static void check_is_table(Compiler *compiler, const Object *object) {
  if (object->kind != OBJECT_TABLE)
    compiler_refuse(compiler, "indexes %s, which is no table", object->name);
}

/* A virtual table of constants, as one table for all lanes; NULL for any other. */
static const Table *constant_table(Compiler *compiler, Symbol symbol) {
  if (symbol.table <= ITEM_TABLE || !symbol_is(symbol, TYPE_TABLE))
    return NULL;
  Table *table = table_new(compiler->seed, compiler->arena);
  compiler_need(compiler, table != NULL);
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    if (field_note(compiler, i)->table != symbol.table)
      continue;
    Symbol field = *path_field(compiler, compiler->path, i);
    Value key = field_note(compiler, i)->key;
    if (!symbol_is_scalar_constant(field))
      return NULL;
    compiler->work += sizeof(TableEntry);
    compiler_need(compiler, value_copy(&key, compiler->arena) &&
                                value_copy(&field.known, compiler->arena) &&
                                table_set(table, key, field.known, compiler->arena));
  }
  return table;
}

Symbol tables_to_read(Compiler *compiler, Symbol table) {
  table = symbol_resolve(compiler, table);
  if (table.object == NULL) {
    const Table *constant = constant_table(compiler, table);
    return constant != NULL ? shared_table(constant) : symbol_whole(compiler, table, false);
  }
  check_is_table(compiler, table.object);
  const Table *copy = compiler->host->copy(compiler->host, table.object);
  if (copy == NULL)
    compiler_refuse(compiler,
                    "indexes %s, which holds more than data, or is too large to watch for changes",
                    table.object->name);
  return shared_table(copy);
}

Symbol tables_describe_content(const Compiler *compiler, Symbol table, Symbol value) {
  bool may_be_own = symbol_may_be(table, TYPE_TABLE) && table.slot != SLOT_NONE;
  unsigned types = TYPE_NIL | (may_be_own ? compiler->notes.stored : 0) |
                   (symbol_may_be(table, TYPES_NESTED) || table.is_shared ? TYPES_CELL : 0);
  value.is_shared = table.is_shared || (may_be_own && compiler->notes.stores_shared);
  return symbol_narrowed(value, value.slot == SLOT_NONE ? TYPES_ANY : types);
}

static bool is_virtual_key(Symbol *key) {
  if (symbol_is_known_as(*key, TYPE_FLOAT))
    *key = symbol_known(value_as_key(key->known));
  return symbol_is_known_as(*key, TYPE_TEXT | TYPE_INTEGER);
}

/* Lets the lanes exit in which the symbol has none of these types. */
static uint32_t open_field(Compiler *compiler, Symbol table, unsigned types, Value key) {
  emit_need(compiler, table, table.table == ITEM_TABLE ? types : TYPE_TABLE);
  return field_number(compiler, table.table, key);
}

Symbol tables_get(Compiler *compiler, Symbol table, Symbol key) {
  if (table.object != NULL && symbol_is_scalar_constant(key)) {
    Value value;
    check_is_table(compiler, table.object);
    if (!compiler->host->field(compiler->host, table.object, key.known, &value))
      compiler_refuse(compiler, "indexes %s, whose __index is a function", table.object->name);
    return symbol_known(value);
  }
  table = symbol_resolve(compiler, table);
  if (table.table != NO_TABLE && is_virtual_key(&key))
    return *path_field(compiler, compiler->path,
                       open_field(compiler, table, TYPES_NESTED, key.known));
  table = tables_to_read(compiler, table);
  return tables_describe_content(compiler, table, EMIT(compiler, OP_GET, table, key));
}

Symbol tables_to_change(Compiler *compiler, Symbol table) {
  if (table.object != NULL)
    compiler_refuse(compiler, "writes to %s", table.object->name);
  if (table.table == ITEM_TABLE)
    compiler_refuse(compiler, "writes to a field that is not known beforehand");
  table = symbol_whole(compiler, table, false);
  symbol_check(compiler, table);
  if (table.is_shared)
    compiler_refuse(compiler, "writes to a table from outside");
  if (!symbol_may_be(table, TYPE_TABLE) && symbol_may_be(table, TYPES_NESTED | TYPE_OPAQUE))
    compiler_refuse(compiler, "writes to a table inside the item");
  return table;
}

void tables_set(Compiler *compiler, Symbol table, Symbol key, Symbol value) {
  table = symbol_resolve(compiler, table);
  if (table.table != NO_TABLE && is_virtual_key(&key)) {
    uint32_t number = open_field(compiler, table, TYPE_RECORD, key.known);
    field_note(compiler, number)->is_stored = true;
    *path_field(compiler, compiler->path, number) = value;
    return;
  }
  if (table.object != NULL && strcmp(table.object->name, "_ENV") == 0 &&
      symbol_is_known_as(key, TYPE_TEXT))
    compiler_refuse(compiler, "assigns to %s outside the item",
                    text_excerpt(value_as_text(key.known)).string);
  EMIT(compiler, OP_SET, tables_to_change(compiler, table), key, value);
  note_stored(compiler, value);
}
