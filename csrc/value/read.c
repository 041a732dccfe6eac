#include "value/read.h"

#include <lauxlib.h>

#include "batch/compare.h"
#include "value/anchors.h"
#include "value/row.h"

enum { SLOTS_FOR_A_TABLE = 6, TABLE_WEIGHT = 8, LONGEST_COPIED_TEXT = 1 << 12 };

typedef struct Reader {
  Reading how;
  size_t weight; /* about the bytes of what was read, with all that is shared written out */
} Reader;

static bool read_value(lua_State *L, int index, Reader *reader, int depth, Value *value);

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

static bool read_array(lua_State *L, int table, Reader *reader, int depth, Value *value) {
  size_t length = lua_rawlen(L, table);
  Value *items = ARENA_NEW(reader->how.arena, Value, length);
  if (items == NULL)
    return problem_no_memory(reader->how.problem);
  for (size_t i = 0; i < length; i++) {
    lua_rawgeti(L, table, (lua_Integer)i + 1);
    if (!read_value(L, lua_gettop(L), reader, depth, &items[i]))
      return false;
    lua_pop(L, 1);
  }
  *value = value_array(items, length, is_marked_array(L, table));
  return true;
}

/* Reads the fields of a shape that has a template at `table + 1`, and counts those present. */
static bool read_fields(lua_State *L, int table, Reader *reader, int depth, Record *record,
                        size_t *present) {
  for (uint32_t i = 0; i < record->shape->count; i++) {
    lua_rawgeti(L, table + 1, (lua_Integer)i + 1);
    *present += lua_rawget(L, table) != LUA_TNIL;
    if (!read_value(L, lua_gettop(L), reader, depth, &record->cells[i]))
      return false;
    lua_pop(L, 1);
  }
  return true;
}

typedef struct Entry {
  Value key, cell;
} Entry;

/* Reads up to `*count` entries that `known` has no field for, and sets how many there were. */
static bool read_entries(lua_State *L, int table, Reader *reader, int depth, const Shape *known,
                         Entry *entries, size_t *count) {
  size_t room = *count;
  *count = 0;
  for (lua_pushnil(L); *count < room && lua_next(L, table); lua_pop(L, 1)) {
    Value key = value_read_scalar(L, -2);
    if (key.type == VALUE_OPAQUE || key.type == VALUE_NULL)
      return problem_set(reader->how.problem, PROBLEM_DATA, "a table has a %s as a key",
                         key.type == VALUE_NULL ? "null" : luaL_typename(L, -2));
    if (shape_find_exact(known, key) >= 0)
      continue;
    entries[*count].key = key;
    if (!read_value(L, lua_gettop(L), reader, depth, &entries[(*count)++].cell))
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
static bool read_record(lua_State *L, Reader *reader, int depth, size_t count, Value *value) {
  static const Shape no_fields = {.kind = SHAPE_PLAIN};
  int table = lua_gettop(L);
  const Shape *known = row_shape(L, table);
  Record *record = record_new(reader->how.arena, known != NULL ? known : &no_fields);
  if (record == NULL)
    return problem_no_memory(reader->how.problem);
  size_t present = 0;
  if (known != NULL && lua_getmetatable(L, table) &&
      !read_fields(L, table, reader, depth, record, &present))
    return false;
  if (known == NULL || present < count) {
    size_t others = present < count ? count - present : 0;
    Entry *added = ARENA_NEW(reader->how.arena, Entry, others + record->shape->count);
    if (added == NULL)
      return problem_no_memory(reader->how.problem);
    if (!read_entries(L, table, reader, depth, record->shape, added, &others))
      return false;
    record = join_fields(record, added, others, reader->how.arena);
  }
  if (record != NULL && record->shape == known && reader->how.holder != NULL)
    record->shape = shape_new(reader->how.arena, known);
  *value = value_record(record);
  return (record != NULL && record->shape != NULL) || problem_no_memory(reader->how.problem);
}

/* Without sharing, what is read weighs no more than Lua's heap. */
static bool add_weight(lua_State *L, Reader *reader, size_t weight) {
  enum { ALWAYS_ALLOWED = 256 << 20, TIMES_THE_HEAP = 16 };
  size_t total = reader->weight += weight;
  return total <= ALWAYS_ALLOWED || (total - ALWAYS_ALLOWED) / TIMES_THE_HEAP <= heap_size(L) ||
         problem_set(
             reader->how.problem, PROBLEM_LIMIT,
             "a table holds the same tables or strings so often that it is too large to copy");
}

static bool read_table(lua_State *L, int table, Reader *reader, int depth, Value *value) {
  if (depth == VALUE_MAX_DEPTH)
    return problem_set(reader->how.problem, PROBLEM_LIMIT,
                       "a table holds itself, or is nested more than %d deep", VALUE_MAX_DEPTH);
  if (!lua_checkstack(L, SLOTS_FOR_A_TABLE))
    return problem_no_memory(reader->how.problem);
  int top = lua_gettop(L);
  bool is_sequence = false, done = false;
  size_t count = count_entries(L, table, &is_sequence);
  if (!add_weight(L, reader, (count + TABLE_WEIGHT) * sizeof(Value)))
    return false;
  lua_pushvalue(L, table);
  if (is_sequence && row_shape(L, table) == NULL && (count > 0 || is_marked_array(L, table)))
    done = read_array(L, table, reader, depth + 1, value);
  else
    done = read_record(L, reader, depth + 1, count, value);
  lua_settop(L, top);
  return done;
}

static bool read_text(lua_State *L, int index, Reader *reader, Value *text) {
  if (!add_weight(L, reader, text->length))
    return false;
  if (reader->how.holder == NULL)
    return true;
  if (text->length > LONGEST_COPIED_TEXT)
    return anchors_add(L, reader->how.holder, index) != 0;
  text->as.bytes = arena_copy(reader->how.arena, text->as.bytes, text->length);
  return text->as.bytes != NULL || problem_no_memory(reader->how.problem);
}

static uint32_t anchor(lua_State *L, int index, const Reading *how) {
  if (how->holder != NULL)
    return anchors_add(L, how->holder, index);
  uint32_t place = (uint32_t)lua_rawlen(L, how->anchors) + 1;
  lua_pushvalue(L, index);
  lua_rawseti(L, how->anchors, place);
  return place;
}

static bool is_read_by_content(lua_State *L, int index, const Reading *how, int depth) {
  return lua_istable(L, index) && !(how->shallow && depth > 0) &&
         !(how->keeps_objects && table_is_object(L, index));
}

static bool read_value(lua_State *L, int index, Reader *reader, int depth, Value *value) {
  const Reading *how = &reader->how;
  *value = value_read_scalar(L, index);
  if (value->type != VALUE_OPAQUE)
    return value->type != VALUE_TEXT || read_text(L, index, reader, value);
  if (is_read_by_content(L, index, how, depth))
    return read_table(L, index, reader, depth, value);
  if (lua_type(L, index) == LUA_TSTRING)
    return problem_set(how->problem, PROBLEM_LIMIT, "a string is 2 GiB or longer");
  if (how->anchors == NO_ANCHORS)
    return problem_set(how->problem, PROBLEM_DATA, "a %s is not data", luaL_typename(L, index));
  value->length = anchor(L, index, how);
  return true;
}

/* Tables that are alike */

/* Whether a table was made as the memo's was: it has no metatable, or declares the same fields. */
static bool starts_alike(lua_State *L, int table, const Shape *shape) {
  if (!lua_getmetatable(L, table))
    return shape->kind == SHAPE_PLAIN;
  const Shape *own = template_shape(L, -1);
  lua_pop(L, 1);
  return own != NULL && shape_extends(shape, own);
}

/* The field for the key below the top, which is the table's entry with this number; or -1. */
static int find_field(lua_State *L, ShapeMemo *memo, uint32_t number) {
  if (lua_type(L, -2) != LUA_TSTRING || number == memo->shape->count)
    return -1;
  Text key;
  key.bytes = lua_tolstring(L, -2, &key.length);
  int field = memo->order[number];
  Value expected = memo->shape->fields[field].key;
  if (expected.type == VALUE_TEXT && text_equal(value_as_text(expected), key))
    return field;
  field = key.length <= VALUE_MAX_LENGTH ? shape_find_exact(memo->shape, value_text(key)) : -1;
  memo->order[number] = field < 0 ? 0 : (uint8_t)field;
  return field;
}

/* One traversal. False if the table has another shape, or any problem. */
static bool read_alike(lua_State *L, int table, Reader *reader, Value *value) {
  const Shape *shape = reader->how.memo->shape;
  Record *record =
      shape != NULL && lua_checkstack(L, SLOTS_FOR_A_TABLE) && starts_alike(L, table, shape)
          ? record_new(reader->how.arena, shape)
          : NULL;
  if (record == NULL)
    return false;
  for (uint32_t i = 0; i < shape->declared; i++)
    record->cells[i] = value_nil();
  int top = lua_gettop(L);
  uint32_t entries = 0, added = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, top + 1)) {
    int field = find_field(L, reader->how.memo, entries++);
    if (field < 0 || !read_value(L, top + 2, reader, 1, &record->cells[field])) {
      lua_settop(L, top);
      return false;
    }
    added += (uint32_t)field >= shape->declared;
  }
  *value = value_record(record);
  return added == shape->count - shape->declared;
}

static void remember_shape(ShapeMemo *memo, Value value) {
  if (value.type == VALUE_RECORD && value.as.record->shape->count <= MEMO_FIELDS) {
    memo->shape = value.as.record->shape;
    memo->is_attached = true;
    memset(memo->order, 0, sizeof memo->order);
  }
}

void shape_memo_detach(ShapeMemo *memo) {
  if (!memo->is_attached)
    return;
  arena_reset(&memo->arena);
  memo->shape = shape_new(&memo->arena, memo->shape);
  memo->is_attached = false;
}

void shape_memo_free(ShapeMemo *memo) {
  arena_free(&memo->arena);
}

bool value_read(lua_State *L, int index, const Reading *reading, Value *value) {
  Reader reader = {*reading, 0};
  index = lua_absindex(L, index);
  if (reading->memo == NULL || !is_read_by_content(L, index, reading, 0))
    return read_value(L, index, &reader, 0, value);
  if (read_alike(L, index, &reader, value))
    return true;
  reader.weight = 0;
  if (!read_table(L, index, &reader, 0, value))
    return false;
  remember_shape(reading->memo, *value);
  return true;
}

Text check_text(lua_State *L, int index) {
  Text text = {0};
  text.bytes = luaL_checklstring(L, index, &text.length);
  return text;
}
