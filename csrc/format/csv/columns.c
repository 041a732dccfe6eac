#include "format/csv/columns.h"

#include "batch/naming.h"

/* Types */

static int find_column(const Shape *shape, Value column) {
  if (column.type == VALUE_TEXT)
    return shape_find(shape, column);
  return column.as.integer <= shape->count ? (int)column.as.integer - 1 : -1;
}

static bool apply_types(const CsvOptions *options, const Shape *shape, Field *fields,
                        CsvColumn *columns, Problem *problem) {
  for (uint32_t i = 0; i < options->typing_count; i++) {
    CsvTyping typing = options->typings[i];
    int field = find_column(shape, typing.column);
    if (field < 0)
      return shape_refuse_column(shape, typing.column, " in types", problem);
    if (!fields[field].untyped)
      return problem_set(problem, PROBLEM_USAGE, "types names column %d twice", field + 1);
    if (typing.column.type == VALUE_TEXT)
      fields[field].key = typing.column;
    fields[field].untyped = false;
    columns[field].type.kind = typing.type.kind;
    columns[field].type.format = typing.type.format;
  }
  return true;
}

/* Several files */

/* Moves to the front the fields that the earlier file has, and gives them what it inferred. */
static bool follow_earlier(const CsvColumns *earlier, const Shape *own, Field *fields,
                           CsvColumn *columns, Arena *arena) {
  const CsvColumn *unmoved = arena_copy(arena, columns, own->count * sizeof *columns);
  bool *is_moved = ARENA_NEW(arena, bool, own->count);
  if (unmoved == NULL || is_moved == NULL)
    return false;
  memset(is_moved, 0, own->count);
  uint32_t count = 0;
  for (uint32_t i = 0; i < earlier->shape->count; i++) {
    Field field = earlier->shape->fields[i];
    int found = shape_find(own, field.key);
    if (found < 0 || is_moved[found] ||
        shape_find(earlier->shape, own->fields[found].key) != (int)i)
      continue;
    is_moved[found] = true;
    fields[count] = (Field){field.key, own->fields[found].untyped};
    columns[count] = unmoved[found];
    if (earlier->columns[i].type.is_inferred && fields[count].untyped) {
      fields[count].untyped = false;
      columns[count].type.kind = earlier->columns[i].type.kind;
      columns[count].type.is_inferred = true;
    }
    count++;
  }
  for (uint32_t i = 0; i < own->count; i++) {
    if (!is_moved[i]) {
      fields[count] = own->fields[i];
      columns[count++] = unmoved[i];
    }
  }
  return true;
}

static bool set_shape(CsvColumns *made, const Shape *draft, Arena *arena, Problem *problem) {
  made->shape = shape_new(arena, draft);
  return made->shape != NULL || problem_no_memory(problem);
}

bool csv_columns_make(CsvColumns *made, const CsvOptions *options, char separator,
                      const Value *names, uint32_t width, const CsvColumns *earlier, Arena *arena,
                      Problem *problem) {
  Field *fields = ARENA_NEW(arena, Field, width);
  CsvColumn *columns = made->columns = ARENA_NEW(arena, CsvColumn, width);
  if (fields == NULL || columns == NULL)
    return problem_no_memory(problem);
  CellType text = {.decimal = options->decimal, .point_may_group = separator == ';'};
  bool is_padding = names != NULL;
  for (uint32_t i = width; i-- > 0;) {
    is_padding = is_padding && i > 0 && names[i].length == 0;
    fields[i] = (Field){names == NULL ? value_integer((int64_t)i + 1) : value_nil(), true};
    columns[i] = (CsvColumn){i, text, is_padding};
  }
  Shape draft = {names == NULL ? SHAPE_ARRAY : SHAPE_ROW, true, width, width, .fields = fields};
  if (names != NULL && !name_fields(fields, names, width, arena))
    return problem_no_memory(problem);
  if (!set_shape(made, &draft, arena, problem) ||
      !apply_types(options, made->shape, fields, columns, problem) ||
      !set_shape(made, &draft, arena, problem))
    return false;
  if (earlier == NULL)
    return true;
  return follow_earlier(earlier, made->shape, fields, columns, arena)
             ? set_shape(made, &draft, arena, problem)
             : problem_no_memory(problem);
}

/* Inference */

static const CellKind INFERABLE[] = {CELL_INTEGER, CELL_NUMBER, CELL_BOOLEAN};
enum { INFERABLE_COUNT = sizeof INFERABLE / sizeof *INFERABLE };

void csv_guess_add(Guess *guess, const CsvColumn *column, Text cell) {
  if (cell_trim(cell).length == 0)
    return;
  guess->has_cell = true;
  CellType type = column->type;
  type.is_inferred = true;
  for (int i = 0; i < INFERABLE_COUNT; i++) {
    char room[CELL_ROOM];
    Value value;
    Problem problem;
    type.kind = INFERABLE[i];
    if ((guess->refuted & 1U << type.kind) == 0 && !cell_read(&type, cell, room, &value, &problem))
      guess->refuted |= 1U << type.kind;
  }
}

bool csv_columns_infer(CsvColumns *made, const Guess *guesses, Arena *arena) {
  Shape draft = *made->shape;
  Field *fields = arena_copy(arena, draft.fields, draft.count * sizeof *fields);
  if (fields == NULL)
    return false;
  for (uint32_t i = 0; i < draft.count; i++) {
    for (int kind = 0; kind < INFERABLE_COUNT && fields[i].untyped && guesses[i].has_cell; kind++) {
      if ((guesses[i].refuted & 1U << INFERABLE[kind]) == 0) {
        fields[i].untyped = false;
        made->columns[i].type.kind = INFERABLE[kind];
        made->columns[i].type.is_inferred = true;
      }
    }
  }
  draft.fields = fields;
  made->shape = shape_new(arena, &draft);
  return made->shape != NULL;
}
