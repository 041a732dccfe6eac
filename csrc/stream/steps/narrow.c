#include "stream/steps/narrow.h"

#include "batch/edit.h"
#include "stream/run/node.h"
#include "value/error.h"
#include "value/push.h"
#include "value/read.h"

/* What becomes of an item that is kept. */
typedef enum Outcome { OUTCOME_SAME, OUTCOME_RECORD, OUTCOME_VALUE } Outcome;

struct Narrow {
  Role role;
  bool takes_rows, returns_item;
  Value fields;
  uint32_t written;
  const Shape *record; /* or NULL */
  int first;           /* in the kit: the stand-in, the fields, and then the record's keys */
  /* the batch in hand */
  Arena *arena;
  bool has_rows;
  Outcome outcome;
  Column **inputs;  /* by field, NULL where there is none; or the items */
  Column **outputs; /* by written field or key of the record; or the new items */
  uint32_t output_count;
  Value *keys; /* by lane */
};

/* Adds the values of a list in the description to the kit, and returns them. */
static Value add_to_kit(lua_State *L, const char *name, int first, Arena *arena) {
  int description = lua_gettop(L);
  Value list = node_list(L, description, name);
  if (!value_copy(&list, arena))
    error_raise_no_memory(L);
  for (uint32_t i = 0; i < list.length; i++) {
    value_push(L, list.as.items[i], NO_ANCHORS);
    lua_rawseti(L, description - 1, first + (lua_Integer)i);
  }
  lua_settop(L, description);
  return list;
}

static const Shape *shape_of_record(Value keys, Arena *arena) {
  Field *fields = ARENA_NEW(arena, Field, keys.length);
  for (uint32_t i = 0; fields != NULL && i < keys.length; i++)
    fields[i] = (Field){.key = keys.as.items[i]};
  return fields == NULL
             ? NULL
             : shape_new(arena, &(Shape){SHAPE_PLAIN, .count = keys.length, .fields = fields});
}

Narrow *narrow_open(lua_State *L, Role role, int first, Arena *arena) {
  int description = lua_gettop(L);
  Value fields = add_to_kit(L, "fields", first + 1, arena);
  Value keys = add_to_kit(L, "record", first + 1 + (int)fields.length, arena);
  const Shape *record = keys.type == VALUE_NIL ? NULL : shape_of_record(keys, arena);
  Narrow *narrow = ARENA_NEW(arena, Narrow, 1);
  if (narrow == NULL || (record == NULL && keys.type != VALUE_NIL)) {
    error_raise_no_memory(L);
    return NULL;
  }
  *narrow = (Narrow){.role = role,
                     .takes_rows = fields.type != VALUE_NIL,
                     .returns_item = node_flag(L, description, "returns_item"),
                     .fields = fields,
                     .written = (uint32_t)node_integer(L, description, "written"),
                     .record = record,
                     .first = first};
  lua_createtable(L, 0, (int)fields.length);
  lua_rawseti(L, description - 1, first);
  return narrow;
}

static bool bind_inputs(Narrow *narrow, const Batch *batch, Arena *arena) {
  narrow->inputs = ARENA_NEW(arena, Column *, narrow->fields.length + 1);
  if (narrow->inputs == NULL)
    return false;
  narrow->inputs[0] = narrow->has_rows ? NULL : batch->columns[0];
  for (uint32_t i = 0; narrow->has_rows && i < narrow->fields.length; i++) {
    int field = shape_find(batch->shape, narrow->fields.as.items[i]);
    narrow->inputs[i] = field < 0 ? NULL : batch->columns[field];
  }
  return true;
}

static bool bind_outputs(Narrow *narrow, Batch *batch, Arena *arena) {
  uint32_t count = narrow->output_count =
      narrow->outcome == OUTCOME_SAME     ? (narrow->has_rows ? narrow->written : 0)
      : narrow->outcome == OUTCOME_RECORD ? narrow->record->count
                                          : 1;
  narrow->outputs = ARENA_NEW(arena, Column *, count);
  if (narrow->outputs == NULL)
    return false;
  for (uint32_t i = 0; i < count; i++) {
    if ((narrow->outputs[i] = column_new(arena, batch->size)) == NULL)
      return false;
  }
  if (narrow->outcome == OUTCOME_SAME)
    return count == 0 || edit_batch(batch, narrow->fields.as.items, narrow->outputs, count, arena);
  batch->shape = narrow->outcome == OUTCOME_RECORD ? narrow->record : NULL;
  batch->columns = narrow->outputs;
  return true;
}

static Outcome choose_outcome(const Narrow *narrow) {
  if (narrow->role == ROLE_FLAT_MAP)
    return OUTCOME_VALUE;
  if (!role_makes_item(narrow->role) || (narrow->has_rows && narrow->returns_item))
    return OUTCOME_SAME;
  return narrow->record != NULL ? OUTCOME_RECORD : OUTCOME_VALUE;
}

bool narrow_bind(Narrow *narrow, Batch *batch, Arena *arena) {
  narrow->arena = arena;
  narrow->has_rows = batch->shape != NULL;
  narrow->outcome = choose_outcome(narrow);
  if (!bind_inputs(narrow, batch, arena) || !bind_outputs(narrow, batch, arena))
    return false;
  return narrow->role != ROLE_KEY ||
         ((narrow->keys = ARENA_NEW(arena, Value, batch->size)) != NULL &&
          batch_add_key(batch, (Key){.cells = narrow->keys}, arena));
}

/* False for a table, which the function could change or keep. */
static bool push_cell(lua_State *L, Column *column, Lane lane) {
  Value cell = column == NULL ? value_nil() : column_cells(column)[lane];
  if (cell.type <= VALUE_TEXT)
    value_push(L, cell, NO_ANCHORS);
  return cell.type <= VALUE_TEXT;
}

bool narrow_push_argument(const Narrow *narrow, lua_State *L, int kit, Lane lane) {
  if (!narrow->has_rows)
    return push_cell(L, narrow->inputs[0], lane);
  lua_rawgeti(L, kit, narrow->first);
  for (uint32_t i = 0; i < narrow->fields.length; i++) {
    lua_rawgeti(L, kit, narrow->first + 1 + (lua_Integer)i);
    if (!push_cell(L, narrow->inputs[i], lane))
      return false;
    lua_rawset(L, -3);
  }
  return narrow->takes_rows;
}

/* Copies the value at the top into a cell. False if it is no scalar, or without memory. */
static bool take_cell(const Narrow *narrow, lua_State *L, Value *cell) {
  *cell = value_read_scalar(L, -1);
  return cell->type < VALUE_TEXT || (cell->type == VALUE_TEXT && value_copy(cell, narrow->arena));
}

static bool take_fields(const Narrow *narrow, lua_State *L, int kit, int table, Lane lane) {
  lua_Integer first = narrow->first + 1;
  first += narrow->outcome == OUTCOME_RECORD ? narrow->fields.length : 0;
  for (uint32_t i = 0; i < narrow->output_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, kit, first + i);
    lua_rawget(L, table);
    if (!take_cell(narrow, L, &narrow->outputs[i]->cells[lane]))
      return false;
  }
  return true;
}

bool narrow_take_result(const Narrow *narrow, lua_State *L, int kit, Lane lane) {
  int argument = kit + 1, result = lua_gettop(L);
  if (narrow->outcome == OUTCOME_VALUE)
    return narrow->role != ROLE_FLAT_MAP && take_cell(narrow, L, &narrow->outputs[0]->cells[lane]);
  if (narrow->outcome == OUTCOME_RECORD)
    return lua_istable(L, result) && take_fields(narrow, L, kit, result, lane);
  return (!role_makes_item(narrow->role) || lua_rawequal(L, argument, result)) &&
         (narrow->role != ROLE_KEY || take_cell(narrow, L, &narrow->keys[lane])) &&
         take_fields(narrow, L, kit, argument, lane);
}

bool narrow_is_stand_in(const Narrow *narrow, lua_State *L, int kit, int index) {
  lua_rawgeti(L, kit, narrow->first);
  bool is_same = lua_rawequal(L, -1, index);
  lua_pop(L, 1);
  return is_same;
}

/* A row's metamethods are weir's own, so no Lua code runs. */
void narrow_repeat_writes(const Narrow *narrow, lua_State *L, int kit, int row) {
  lua_rawgeti(L, kit, narrow->first);
  for (uint32_t i = 0; narrow->has_rows && i < narrow->written; i++) {
    lua_rawgeti(L, kit, narrow->first + 1 + (lua_Integer)i);
    lua_pushvalue(L, -1);
    lua_rawget(L, -3);
    lua_settable(L, row);
  }
  lua_pop(L, 1);
}
