#include "format/cell/cast.h"

#include "base/decimal.h"
#include "batch/compare.h"
#include "format/cell/scalar_text.h"
#include "format/cell/timestamp.h"

static bool is_already(const CellType *type, Value value) {
  bool is_timestamp = type->kind == CELL_TIMESTAMP && type->format.length == 0;
  if (value.type == VALUE_INTEGER)
    return type->kind == CELL_INTEGER || is_timestamp;
  if (value.type != VALUE_FLOAT)
    return value_is_missing(value);
  Instant unused;
  Problem none;
  return type->kind == CELL_NUMBER ||
         (is_timestamp && timestamp_to_instant(value, type->counts_nano, &unused, &none));
}

/* A float with many digits may have lost the last of them on its way here. */
static bool check_exact(const CellType *type, Value given, Value made, Text text,
                        Problem *problem) {
  if (type->kind == CELL_NUMBER && !value_equal(given, made))
    return problem_set(problem, PROBLEM_DATA, "%s would be rounded as a float",
                       text_excerpt(text).string);
  if (given.type != VALUE_FLOAT || type->kind != CELL_SCALED)
    return true;
  int64_t digits = made.as.integer;
  for (int i = 0; i < type->scale && digits % 10 == 0; i++)
    digits /= 10;
  return (digits < DECIMAL_FLOAT_LIMIT && digits > -DECIMAL_FLOAT_LIMIT) ||
         problem_set(problem, PROBLEM_DATA, "%s has more digits than a float keeps exactly",
                     text_excerpt(text).string);
}

bool cast_value(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  bool is_count = type->kind == CELL_SCALED || type->counts_nano;
  if (type->kind != CELL_NUMBER && type->kind != CELL_TEXT && !is_count)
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
  return cell_read(&plain, text, room, value, problem) &&
         check_exact(type, given, *value, text, problem);
}
