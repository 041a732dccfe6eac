#include "lift/compiler/merge.h"

#include <assert.h>

#include "batch/compare.h"
#include "lift/compiler/emit.h"
#include "lift/compiler/virtual.h"
#include "lift/machine/table.h"

static bool is_same_value(Symbol a, Symbol b) {
  if (a.types == 0 || b.types == 0)
    return a.types == b.types;
  if (a.slot != b.slot || a.object != b.object)
    return false;
  if (a.slot != SLOT_NONE)
    return true;
  return a.table == b.table && a.known.type == b.known.type && a.known.length == b.known.length &&
         (a.known.type < VALUE_ARRAY ? value_is_like(a.known, b.known, LIKENESS_IDENTICAL)
                                     : a.known.as.address == b.known.as.address);
}

/* Of two that are the same value. */
static Symbol either(Symbol a, Symbol b) {
  a.types |= b.types;
  a.table = a.table == NO_TABLE ? b.table : a.table;
  a.is_stale |= b.is_stale;
  a.is_shared |= b.is_shared;
  return a;
}

/* Of Lua's objects only a table of data fits a slot, as a copy. */
static Symbol as_data(const Compiler *compiler, Symbol symbol) {
  if (symbol.object == NULL)
    return symbol;
  const Table *copy = symbol.object->kind == OBJECT_TABLE
                          ? compiler->host->copy(compiler->host, symbol.object)
                          : NULL;
  return copy == NULL
             ? symbol_unusable()
             : (Symbol){TYPE_TABLE, SLOT_NONE, .is_shared = true, .known = value_table(copy)};
}

/* What is known of a slot that may get either value. */
static Symbol join(Compiler *compiler, Symbol a, Symbol b) {
  if (a.types == 0 || b.types == 0 || (a = as_data(compiler, a)).types == 0 ||
      (b = as_data(compiler, b)).types == 0)
    return symbol_unusable();
  Symbol joined = either(a, b);
  joined.known = value_nil();
  if (a.table == b.table || symbol_is(a, TYPES_FALSY) || symbol_is(b, TYPES_FALSY))
    return joined;
  if (a.table > ITEM_TABLE && b.table > ITEM_TABLE)
    site_unite(compiler, a.table, b.table);
  if (a.table > ITEM_TABLE || b.table > ITEM_TABLE)
    site_make_real(compiler, a.table > b.table ? a.table : b.table);
  joined.table = NO_TABLE;
  return joined;
}

/* What the path in hand must move into the slot of a joined symbol. */
static Symbol source_for(Compiler *compiler, Symbol joined, Symbol source) {
  source = as_data(compiler, source);
  return joined.table == NO_TABLE ? symbol_whole(compiler, source, true) : source;
}

static Symbol merge_variable(Compiler *compiler, Path *list, uint32_t number) {
  Symbol merged = *path_variable(list, number);
  const Path *path = list->next;
  for (; path != NULL && is_same_value(merged, *path_variable(path, number)); path = path->next)
    merged = either(merged, *path_variable(path, number));
  if (path == NULL)
    return merged;
  for (; path != NULL; path = path->next)
    merged = join(compiler, merged, *path_variable(path, number));
  merged.slot = merged.types == 0 ? SLOT_NONE : slot_variable(compiler);
  for (compiler->path = list; compiler->path != NULL && merged.types != 0;
       compiler->path = compiler->path->next)
    emit_move(compiler, merged.slot,
              source_for(compiler, merged, *path_variable(compiler->path, number)));
  return merged;
}

void merge_paths(Compiler *compiler, Path *list) {
  compiler->path = list;
  if (list == NULL || list->next == NULL)
    return;
  uint32_t count = 0;
  for (Path *path = list; path != NULL; path = path->next) {
    assert(path->register_count == list->register_count);
    count = path_variable_count(compiler, path);
  }
  Path *merged = path_copy(compiler, list, block_add(compiler));
  for (uint32_t i = 0; i < count; i++)
    *path_variable(merged, i) = merge_variable(compiler, list, i);
  for (const Path *path = list; path != NULL; path = path->next)
    path_jump(compiler, path, merged->block);
  compiler->path = merged;
}

/* A variable that may differ from one round to the next. */
typedef struct Carried {
  uint32_t number;
  Symbol joined;
  struct Carried *next;
} Carried;

typedef struct LoopNote {
  const void *place;
  uint64_t context;
  Carried *carried;
  struct LoopNote *next;
} LoopNote;

static LoopNote *find_note(Compiler *compiler, const void *place) {
  LoopNote *note = compiler->notes.loops;
  while (note != NULL && (note->place != place || note->context != compiler->context))
    note = note->next;
  if (note == NULL) {
    note = compiler_alloc(compiler, &compiler->lasting, sizeof *note);
    *note = (LoopNote){place, compiler->context, NULL, compiler->notes.loops};
    compiler->notes.loops = note;
  }
  return note;
}

Loop loop_open(Compiler *compiler, const void *place) {
  LoopNote *note = find_note(compiler, place);
  uint32_t count = path_variable_count(compiler, compiler->path);
  Path *head = path_copy(compiler, compiler->path, block_add(compiler));
  for (Carried *carried = note->carried; carried != NULL; carried = carried->next) {
    if (carried->number >= count)
      continue;
    Symbol *variable = path_variable(head, carried->number), entering = *variable;
    *variable = carried->joined = join(compiler, carried->joined, entering);
    if (variable->types != 0) {
      variable->slot = slot_variable(compiler);
      emit_move(compiler, variable->slot, source_for(compiler, *variable, entering));
    }
  }
  path_jump(compiler, compiler->path, head->block);
  compiler->path = path_copy(compiler, head, head->block);
  return (Loop){note, head};
}

static bool knows_as_much(Symbol a, Symbol b) {
  return a.types == b.types && a.table == b.table && a.is_stale == b.is_stale &&
         a.is_shared == b.is_shared;
}

/* Takes a note if the start of the loop assumed more of a variable than holds at its end. */
static void check_variable(Compiler *compiler, Loop loop, uint32_t number, Symbol last) {
  Symbol first = *path_variable(loop.head, number);
  if (first.types == 0 || (is_same_value(first, last) && knows_as_much(first, either(first, last))))
    return;
  Carried *carried = loop.note->carried;
  while (carried != NULL && carried->number != number)
    carried = carried->next;
  Symbol joined = join(compiler, carried == NULL ? first : carried->joined, last);
  if (carried != NULL && knows_as_much(carried->joined, joined))
    return;
  if (carried == NULL) {
    carried = compiler_alloc(compiler, &compiler->lasting, sizeof *carried);
    *carried = (Carried){.number = number, .next = loop.note->carried};
    loop.note->carried = carried;
  }
  carried->joined = joined;
  compiler->has_new_notes = true;
}

/* The variables change all at once, so each goes by way of a slot of its own. */
static void carry(Compiler *compiler, Loop loop, uint32_t count) {
  Symbol *staged = SCRATCH(compiler, Symbol, count);
  for (const Carried *carried = loop.note->carried; carried != NULL; carried = carried->next) {
    uint32_t number = carried->number;
    if (number < count && carried->joined.types != 0) {
      staged[number] = (Symbol){TYPES_ANY, .slot = slot_variable(compiler)};
      emit_move(compiler, staged[number].slot,
                source_for(compiler, carried->joined, *path_variable(compiler->path, number)));
    }
  }
  for (uint32_t number = 0; number < count; number++) {
    if (staged[number].types != 0)
      emit_move(compiler, path_variable(loop.head, number)->slot, staged[number]);
  }
}

void loop_close(Compiler *compiler, Loop loop, Path *list) {
  uint32_t count = path_variable_count(compiler, loop.head);
  for (compiler->path = list; compiler->path != NULL; compiler->path = compiler->path->next) {
    assert(compiler->path->register_count == loop.head->register_count);
    path_variable_count(compiler, compiler->path);
    for (uint32_t i = 0; i < count; i++)
      check_variable(compiler, loop, i, *path_variable(compiler->path, i));
    if (!compiler->has_new_notes)
      carry(compiler, loop, count);
    path_jump(compiler, compiler->path, loop.head->block);
  }
}
