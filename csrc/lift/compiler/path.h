/* One way through a function: the block that its lanes are in, and what its variables hold. */
#ifndef WEIR_LIFT_COMPILER_PATH_H
#define WEIR_LIFT_COMPILER_PATH_H

#include "lift/compiler/symbol.h"

/* The arguments or results of a call. */
typedef struct Pack {
  Symbol *values;
  uint32_t count;
  Symbol rest;      /* an array of more values; unusable if there are none */
  Types rest_types; /* of those */
} Pack;

typedef struct Path {
  uint32_t block;
  Symbol *registers; /* of all the calls under way */
  Symbol *fields;    /* as the notes number them; those from `field_count` on are untouched */
  uint32_t register_count, field_count;
  Pack results;      /* once it has returned */
  struct Path *next; /* in a list of those that lead to one place */
} Path;

/* The notes on virtual tables */

typedef struct Site {
  const void *constructor;
  uint16_t table; /* its own number, or that of the site which it has been united with */
  bool is_real;
} Site;

typedef struct VirtualField {
  uint16_t table;
  bool is_stored;
  Value key;
} VirtualField;

/* The table that a constructor makes, or NO_TABLE if it is real. */
uint16_t site_table(Compiler *compiler, const void *constructor);

_Noreturn void site_make_real(Compiler *compiler, uint16_t table);

/* Lets two constructors make one virtual table, so that a variable can hold either. */
_Noreturn void site_unite(Compiler *compiler, uint16_t table, uint16_t other);

static inline VirtualField *field_note(const Compiler *compiler, uint32_t number) {
  return &BUFFER_ITEMS(&compiler->notes.fields, VirtualField)[number];
}

static inline uint32_t field_count(const Compiler *compiler) {
  return (uint32_t)BUFFER_COUNT(&compiler->notes.fields, VirtualField);
}

/* The key is a scalar. */
uint32_t field_number(Compiler *compiler, uint16_t table, Value key);

/* Slots and blocks */

Slot slot_add(Compiler *compiler, DraftSlot slot);

static inline Slot slot_variable(Compiler *compiler) {
  return slot_add(compiler, (DraftSlot){.kind = SLOT_VARIABLE});
}

static inline Slot slot_input(Compiler *compiler, InputKind kind, Value key) {
  return slot_add(compiler, (DraftSlot){SLOT_INPUT, kind, key});
}

uint32_t block_add(Compiler *compiler);

/* Paths */

/* Makes sure that the path has every field of the notes, and returns how many variables it has. */
uint32_t path_variable_count(Compiler *compiler, Path *path);

static inline Symbol *path_variable(const Path *path, uint32_t number) {
  return number < path->register_count ? &path->registers[number]
                                       : &path->fields[number - path->register_count];
}

Symbol *path_field(Compiler *compiler, Path *path, uint32_t number);

/* Whether the field belongs to the item, and no longer holds what the item came with. */
bool path_has_changed(Compiler *compiler, Path *path, uint32_t field);

/* Registers that it gains are unusable. */
void path_resize(Compiler *compiler, Path *path, uint32_t register_count);

/* The same variables, in a new block. */
Path *path_copy(Compiler *compiler, const Path *path, uint32_t block);

/* Tells all variables that hold a slot that it has one of these types. */
void path_narrow(Compiler *compiler, Path *path, Slot slot, unsigned types);

/* Ends the path's block. */
void path_jump(Compiler *compiler, const Path *path, uint32_t block);

/* Adds a path, unless it is NULL. */
static inline void paths_add(Path **list, Path *path) {
  if (path != NULL) {
    path->next = *list;
    *list = path;
  }
}

#endif
