#include "lift/compiler/virtual.h"

#include "batch/compare.h"
#include "batch/shape.h"
#include "lift/compiler/emit.h"

void note_stored(Compiler *compiler, Symbol value) {
  Notes *notes = &compiler->notes;
  compiler->has_new_notes |=
      (value.types & ~notes->stored) != 0 || (value.is_shared && !notes->stores_shared);
  notes->stored |= value.types;
  notes->stores_shared |= value.is_shared;
}

/* It is nil until the table is built, and true meanwhile. No store has its key. */
static Symbol *forwarding(Compiler *compiler, uint16_t table) {
  return path_field(compiler, compiler->path, field_number(compiler, table, value_boolean(true)));
}

Symbol symbol_resolve(Compiler *compiler, Symbol symbol) {
  if (symbol.table <= ITEM_TABLE)
    return symbol;
  Symbol real = *forwarding(compiler, symbol.table);
  if (!symbol.is_stale && symbol_is(real, TYPE_NIL))
    return symbol;
  if (symbol.is_stale || !symbol_is(real, TYPE_TABLE) || !symbol_is(symbol, TYPE_TABLE))
    site_make_real(compiler, symbol.table);
  return real;
}

bool symbol_is_record(const Compiler *compiler, Symbol symbol) {
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    const VirtualField *field = field_note(compiler, i);
    if (field->table == symbol.table && field->is_stored && field->key.type != VALUE_TEXT)
      return false;
  }
  return symbol.table > ITEM_TABLE;
}

static Symbol build_record(Compiler *compiler, Symbol symbol) {
  uint16_t count = 0;
  Field *fields = SCRATCH(compiler, Field, field_count(compiler));
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    if (field_note(compiler, i)->table == symbol.table && field_note(compiler, i)->is_stored &&
        !symbol_is(*path_field(compiler, compiler->path, i), TYPE_NIL))
      fields[count++].key = field_note(compiler, i)->key;
  }
  if (count == 0 || count > MOST_INPUTS || !symbol_is(symbol, TYPE_TABLE) ||
      !symbol_is_record(compiler, symbol))
    site_make_real(compiler, symbol.table);
  sort_by_leading_value(fields, count, sizeof *fields);
  const Shape *shape =
      shape_new(compiler->arena, &(Shape){SHAPE_PLAIN, .count = count, .fields = fields});
  compiler_need(compiler, shape != NULL);
  Symbol *values = SCRATCH(compiler, Symbol, count);
  *forwarding(compiler, symbol.table) = symbol_known(value_boolean(true));
  for (uint16_t i = 0; i < count; i++) {
    values[i] =
        *path_field(compiler, compiler->path, field_number(compiler, symbol.table, fields[i].key));
    note_stored(compiler, values[i]);
  }
  Symbol real = emit_op(compiler, (Op){OP_NEW_RECORD, .count = count, .data = shape}, values);
  real.is_shared = false;
  return *forwarding(compiler, symbol.table) = real;
}

static Symbol whole_item(Compiler *compiler, Symbol symbol, bool is_kept) {
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    if (path_has_changed(compiler, compiler->path, i))
      compiler_refuse(compiler, "uses the whole row after it has changed a field");
  }
  compiler->item_escapes |= is_kept;
  Symbol item = {symbol.types, .slot = slot_input(compiler, INPUT_ITEM, value_nil())};
  if (symbol.slot != slot_input(compiler, INPUT_GLANCE, value_nil()))
    item.slot = EMIT(compiler, OP_AND, symbol, item).slot;
  return item;
}

Symbol symbol_whole(Compiler *compiler, Symbol symbol, bool is_kept) {
  symbol = symbol_resolve(compiler, symbol);
  if (symbol.table == NO_TABLE)
    return symbol;
  return symbol.table == ITEM_TABLE ? whole_item(compiler, symbol, is_kept)
                                    : build_record(compiler, symbol);
}
