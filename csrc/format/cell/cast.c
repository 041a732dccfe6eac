#include "format/cell/cast.h"

#include "batch/compare.h"
#include "format/cell/scalar_text.h"

static bool is_already(const CellType *type, Value value) {
  if (value.type == VALUE_INTEGER)
    return type->kind == CELL_INTEGER || (type->kind == CELL_TIMESTAMP && type->format.length == 0);
  return value_is_missing(value) || (value.type == VALUE_FLOAT && type->kind == CELL_NUMBER);
}

bool cast_value(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  if (type->kind != CELL_NUMBER && type->kind != CELL_TEXT)
    *value = value_as_key(*value);
  if (is_already(type, *value))
    return true;
  char *room = arena_alloc(arena, CELL_ROOM + (value->type == VALUE_TEXT ? 0 : NUMBER_TEXT_SIZE));
  if (room == NULL)
    return problem_no_memory(problem);
  if (value->type == VALUE_TEXT)
    return cell_read(type, value_as_text(*value), room, value, problem);
  Value given = *value;
  CellType plain = *type;
  plain.decimal = '.';
  Text text = {room + CELL_ROOM, scalar_format(value, room + CELL_ROOM)};
  if (text.length == 0)
    return scalar_refuse(given, "a cell", problem);
  if (!cell_read(&plain, text, room, value, problem))
    return false;
  return type->kind != CELL_NUMBER || value_equal(given, *value) ||
         problem_set(problem, PROBLEM_DATA, "%s would be rounded as a float",
                     text_excerpt(text).string);
}
