#include "value/read.h"

#include <lauxlib.h>

#include "batch/compare.h"
#include "value/row.h"

enum { SLOTS_FOR_A_TABLE = 6, TABLE_WEIGHT = 8 };

/* Each Reading in this file is the start of one. */
typedef struct Walk {
  Reading reading;
  size_t weight; /* about the bytes of what was read, with all that is shared written out */
} Walk;

static bool read_value(lua_State *L, int index, const Reading *reading, int depth, Value *value);

Value value_read_scalar(lua_State *L, int index) {
  Text text;
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL:
    return value_nil();
  case LUA_TBOOLEAN:
    return value_boolean(lua_toboolean(L, index));
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? value_integer(lua_tointeger(L, index))
                                   : value_float(lua_tonumber(L, index));
  case LUA_TSTRING:
    text.bytes = lua_tolstring(L, index, &text.length);
    return text.length <= VALUE_MAX_LENGTH ? value_text(text) : value_opaque(text.bytes);
  case LUA_TTABLE:
    return (Value){.as.address = lua_topointer(L, index), .type = VALUE_OPAQUE, .marked = true};
  default:
    return is_null(L, index) ? value_null() : value_opaque(lua_topointer(L, index));
  }
}

static size_t count_entries(lua_State *L, int table, bool *is_sequence) {
  size_t count = 0;
  lua_Unsigned length = lua_rawlen(L, table);
  *is_sequence = true;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    count++;
    if (*is_sequence)
      *is_sequence = lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < length;
  }
  *is_sequence = *is_sequence && count == length;
  return count;
}

bool table_is_sequence(lua_State *L, int index) {
  bool is_sequence = false;
  count_entries(L, lua_absindex(L, index), &is_sequence);
  return is_sequence;
}

static bool has_metatable(lua_State *L, int index, const char *name) {
  if (!lua_getmetatable(L, index))
    return false;
  luaL_getmetatable(L, name);
  bool has = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return has;
}

static bool is_marked_array(lua_State *L, int table) {
  return has_metatable(L, table, ARRAY_METATABLE);
}

bool is_stream(lua_State *L, int index) {
  return has_metatable(L, index, STREAM_METATABLE);
}

bool table_is_object(lua_State *L, int table) {
  if (!lua_getmetatable(L, table))
    return false;
  lua_pop(L, 1);
  return row_shape(L, table) == NULL && !is_marked_array(L, table);
}

static bool read_array(lua_State *L, int table, const Reading *reading, int depth, Value *value) {
  size_t length = lua_rawlen(L, table);
  Value *items = ARENA_NEW(reading->arena, Value, length);
  if (items == NULL)
    return problem_no_memory(reading->problem);
  for (size_t i = 0; i < length; i++) {
    lua_rawgeti(L, table, (lua_Integer)i + 1);
    if (!read_value(L, lua_gettop(L), reading, depth, &items[i]))
      return false;
    lua_pop(L, 1);
  }
  *value = value_array(items, length, is_marked_array(L, table));
  return true;
}

/* Reads the fields of a shape that has a template at `table + 1`, and counts those present. */
static bool read_fields(lua_State *L, int table, const Reading *reading, int depth, Record *record,
                        size_t *present) {
  for (uint32_t i = 0; i < record->shape->count; i++) {
    lua_rawgeti(L, table + 1, (lua_Integer)i + 1);
    *present += lua_rawget(L, table) != LUA_TNIL;
    if (!read_value(L, lua_gettop(L), reading, depth, &record->cells[i]))
      return false;
    lua_pop(L, 1);
  }
  return true;
}

typedef struct Entry {
  Value key, cell;
} Entry;

/* Reads up to `*count` entries that `known` has no field for, and sets how many there were. */
static bool read_entries(lua_State *L, int table, const Reading *reading, int depth,
                         const Shape *known, Entry *entries, size_t *count) {
  size_t room = *count;
  *count = 0;
  for (lua_pushnil(L); *count < room && lua_next(L, table); lua_pop(L, 1)) {
    Value key = value_read_scalar(L, -2);
    if (key.type == VALUE_OPAQUE || key.type == VALUE_NULL)
      return problem_set(reading->problem, PROBLEM_DATA, "a table has a %s as a key",
                         key.type == VALUE_NULL ? "null" : luaL_typename(L, -2));
    if (shape_find_exact(known, key) >= 0)
      continue;
    entries[*count].key = key;
    if (!read_value(L, lua_gettop(L), reading, depth, &entries[(*count)++].cell))
      return false;
  }
  return true;
}

/* Makes one record of the declared fields of `known` and of `added`, which is put in order. */
static Record *join_fields(const Record *known, Entry *added, size_t count, Arena *arena) {
  Shape draft = *known->shape;
  for (uint32_t i = draft.declared; i < draft.count; i++)
    added[count++] = (Entry){draft.fields[i].key, known->cells[i]};
  sort_by_leading_value(added, count, sizeof *added);
  Field *fields = ARENA_NEW(arena, Field, draft.declared + count);
  if (fields == NULL)
    return NULL;
  for (size_t i = 0; i < draft.declared + count; i++)
    fields[i] =
        i < draft.declared ? draft.fields[i] : (Field){.key = added[i - draft.declared].key};
  draft.fields = fields;
  draft.count = draft.declared + (uint32_t)count;
  const Shape *shape = shape_new(arena, &draft);
  Record *record = shape == NULL ? NULL : record_new(arena, shape);
  for (uint32_t i = 0; record != NULL && i < draft.count; i++)
    record->cells[i] = i < draft.declared ? known->cells[i] : added[i - draft.declared].cell;
  return record;
}

/* The table is at the top. Its template gives the known fields, and a traversal any others. */
static bool read_record(lua_State *L, const Reading *reading, int depth, size_t count,
                        Value *value) {
  static const Shape no_fields = {.kind = SHAPE_PLAIN};
  int table = lua_gettop(L);
  const Shape *known = row_shape(L, table);
  Record *record = record_new(reading->arena, known != NULL ? known : &no_fields);
  if (record == NULL)
    return problem_no_memory(reading->problem);
  size_t present = 0;
  if (known != NULL && lua_getmetatable(L, table) &&
      !read_fields(L, table, reading, depth, record, &present))
    return false;
  if (known == NULL || present < count) {
    size_t others = present < count ? count - present : 0;
    Entry *added = ARENA_NEW(reading->arena, Entry, others + record->shape->count);
    if (added == NULL)
      return problem_no_memory(reading->problem);
    if (!read_entries(L, table, reading, depth, record->shape, added, &others))
      return false;
    record = join_fields(record, added, others, reading->arena);
  }
  *value = value_record(record);
  return record != NULL || problem_no_memory(reading->problem);
}

/* Without sharing, what is read weighs no more than Lua's heap. */
static bool add_weight(lua_State *L, const Reading *reading, size_t weight) {
  enum { ALWAYS_ALLOWED = 256 << 20, TIMES_THE_HEAP = 16 };
  size_t total = ((Walk *)reading)->weight += weight;
  return total <= ALWAYS_ALLOWED ||
         (int64_t)(total - ALWAYS_ALLOWED) / TIMES_THE_HEAP / 1024 <= lua_gc(L, LUA_GCCOUNT) ||
         problem_set(
             reading->problem, PROBLEM_LIMIT,
             "a table holds the same tables or strings so often that it is too large to copy");
}

static bool read_table(lua_State *L, int table, const Reading *reading, int depth, Value *value) {
  if (depth == VALUE_MAX_DEPTH)
    return problem_set(reading->problem, PROBLEM_LIMIT,
                       "a table holds itself, or is nested more than %d deep", VALUE_MAX_DEPTH);
  if (!lua_checkstack(L, SLOTS_FOR_A_TABLE))
    return problem_no_memory(reading->problem);
  int top = lua_gettop(L);
  bool is_sequence = false, done = false;
  size_t count = count_entries(L, table, &is_sequence);
  if (!add_weight(L, reading, (count + TABLE_WEIGHT) * sizeof(Value)))
    return false;
  lua_pushvalue(L, table);
  if (is_sequence && row_shape(L, table) == NULL && (count > 0 || is_marked_array(L, table)))
    done = read_array(L, table, reading, depth + 1, value);
  else
    done = read_record(L, reading, depth + 1, count, value);
  lua_settop(L, top);
  return done;
}

static bool read_value(lua_State *L, int index, const Reading *reading, int depth, Value *value) {
  *value = value_read_scalar(L, index);
  if (value->type != VALUE_OPAQUE)
    return value->type != VALUE_TEXT || add_weight(L, reading, value->length);
  if (lua_istable(L, index) && !(reading->shallow && depth > 0) &&
      !(reading->keeps_objects && table_is_object(L, index)))
    return read_table(L, index, reading, depth, value);
  if (lua_type(L, index) == LUA_TSTRING)
    return problem_set(reading->problem, PROBLEM_LIMIT, "a string is 2 GiB or longer");
  if (reading->anchors == NO_ANCHORS)
    return problem_set(reading->problem, PROBLEM_DATA, "a %s is not data", luaL_typename(L, index));
  lua_pushvalue(L, index);
  lua_rawsetp(L, reading->anchors, value->as.address);
  return true;
}

bool value_read(lua_State *L, int index, const Reading *reading, Value *value) {
  Walk walk = {.reading = *reading};
  return read_value(L, lua_absindex(L, index), &walk.reading, 0, value);
}

bool value_read_alike(lua_State *L, int index, int template, Arena *arena, Value *value) {
  int top = lua_gettop(L);
  bool is_plain = lua_istable(L, index) && !lua_getmetatable(L, index);
  Record *record = is_plain ? record_new(arena, template_shape(L, template)) : NULL;
  uint32_t read = 0, entries = 0;
  for (; record != NULL && read < record->shape->count; read++, lua_pop(L, 1)) {
    lua_rawgeti(L, template, (lua_Integer)read + 1);
    lua_rawget(L, index);
    record->cells[read] = value_read_scalar(L, -1);
    if (record->cells[read].type == VALUE_NIL || record->cells[read].type == VALUE_OPAQUE)
      record = NULL;
  }
  for (lua_pushnil(L); record != NULL && lua_next(L, index); lua_pop(L, 1))
    entries++;
  lua_settop(L, top);
  *value = value_record(record);
  return record != NULL && entries == read;
}

Text check_text(lua_State *L, int index) {
  Text text = {0};
  text.bytes = luaL_checklstring(L, index, &text.length);
  return text;
}
