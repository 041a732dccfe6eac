#include "lift/compiler/path.h"

#include "batch/compare.h"

enum { FIRST_SITE = ITEM_TABLE + 1, MOST_SITES = 1024, MOST_FIELDS = 1024 };

static Site *site_at(const Compiler *compiler, uint16_t table) {
  return &BUFFER_ITEMS(&compiler->notes.sites, Site)[table - FIRST_SITE];
}

uint16_t site_table(Compiler *compiler, const void *constructor) {
  Buffer *sites = &compiler->notes.sites;
  uint16_t table = FIRST_SITE, end = (uint16_t)(FIRST_SITE + BUFFER_COUNT(sites, Site));
  while (table < end && site_at(compiler, table)->constructor != constructor)
    table++;
  if (table == MOST_SITES)
    compiler_overflow(compiler);
  if (table == end)
    compiler_need(compiler, buffer_append(sites, &(Site){constructor, table, false}, sizeof(Site)));
  while (site_at(compiler, table)->table != table)
    table = site_at(compiler, table)->table;
  return site_at(compiler, table)->is_real ? NO_TABLE : table;
}

/* The other notes speak of tables by their numbers. */
static _Noreturn void restart_with_other_tables(Compiler *compiler) {
  compiler->notes.loops = NULL;
  buffer_clear(&compiler->notes.fields);
  compiler_restart(compiler);
}

_Noreturn void site_make_real(Compiler *compiler, uint16_t table) {
  site_at(compiler, table)->is_real = true;
  restart_with_other_tables(compiler);
}

_Noreturn void site_unite(Compiler *compiler, uint16_t table, uint16_t other) {
  site_at(compiler, other)->table = table;
  restart_with_other_tables(compiler);
}

uint32_t field_number(Compiler *compiler, uint16_t table, Value key) {
  uint32_t count = field_count(compiler);
  for (uint32_t i = 0; i < count; i++) {
    if (field_note(compiler, i)->table == table && value_equal(field_note(compiler, i)->key, key))
      return i;
  }
  if (count == MOST_FIELDS && table != ITEM_TABLE)
    site_make_real(compiler, table);
  if (count == MOST_FIELDS)
    compiler_overflow(compiler);
  VirtualField field = {table, false, key};
  compiler_need(compiler, value_copy(&field.key, &compiler->lasting) &&
                              buffer_append(&compiler->notes.fields, &field, sizeof field));
  return count;
}

Slot slot_add(Compiler *compiler, DraftSlot slot) {
  compiler->work += slot.kind <= SLOT_INPUT ? compiler->draft.slots.length / 64 : 0;
  Slot number = draft_add_slot(&compiler->draft, slot, compiler->arena);
  if (number == SLOT_NONE)
    compiler_overflow(compiler);
  return number;
}

uint32_t block_add(Compiler *compiler) {
  uint32_t block = draft_add_block(&compiler->draft);
  if (block == 0)
    compiler_overflow(compiler);
  return block;
}

static Symbol *copy_symbols(Compiler *compiler, const Symbol *symbols, uint32_t count,
                            uint32_t room) {
  Symbol *copy = SCRATCH(compiler, Symbol, room);
  for (uint32_t i = 0; i < room; i++)
    copy[i] = i < count ? symbols[i] : symbol_unusable();
  return copy;
}

static Symbol untouched(Compiler *compiler, uint32_t number) {
  const VirtualField *field = field_note(compiler, number);
  return field->table == ITEM_TABLE
             ? (Symbol){TYPES_CELL, .slot = slot_input(compiler, INPUT_FIELD, field->key)}
             : symbol_nil();
}

uint32_t path_variable_count(Compiler *compiler, Path *path) {
  uint32_t count = field_count(compiler);
  if (path->field_count < count)
    path->fields = copy_symbols(compiler, path->fields, path->field_count, count);
  for (; path->field_count < count; path->field_count++)
    path->fields[path->field_count] = untouched(compiler, path->field_count);
  return path->register_count + count;
}

Symbol *path_field(Compiler *compiler, Path *path, uint32_t number) {
  path_variable_count(compiler, path);
  return &path->fields[number];
}

bool path_has_changed(Compiler *compiler, Path *path, uint32_t field) {
  return field_note(compiler, field)->table == ITEM_TABLE &&
         field_note(compiler, field)->is_stored &&
         path_field(compiler, path, field)->slot != untouched(compiler, field).slot;
}

void path_resize(Compiler *compiler, Path *path, uint32_t register_count) {
  if (register_count > path->register_count)
    path->registers = copy_symbols(compiler, path->registers, path->register_count, register_count);
  path->register_count = register_count;
}

Path *path_copy(Compiler *compiler, const Path *path, uint32_t block) {
  Path *copy = SCRATCH(compiler, Path, 1);
  *copy = *path;
  copy->block = block;
  copy->next = NULL;
  copy->registers =
      copy_symbols(compiler, path->registers, path->register_count, path->register_count);
  copy->fields = copy_symbols(compiler, path->fields, path->field_count, path->field_count);
  return copy;
}

void path_narrow(Compiler *compiler, Path *path, Slot slot, unsigned types) {
  for (uint32_t i = path_variable_count(compiler, path); slot != SLOT_NONE && i-- > 0;) {
    Symbol *variable = path_variable(path, i);
    if (variable->slot == slot)
      *variable = symbol_narrowed(*variable, types);
  }
}

void path_jump(Compiler *compiler, const Path *path, uint32_t block) {
  draft_end_block(&compiler->draft, path->block, (DraftBlock){.next = block});
}
