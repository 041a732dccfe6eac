#include "format/csv/columns.h"

#include "batch/naming.h"

/* Types */

static int find_column(const Shape *shape, Value column) {
  if (column.type == VALUE_TEXT)
    return shape_find(shape, column);
  return column.as.integer <= shape->count ? (int)column.as.integer - 1 : -1;
}

static bool apply_types(const CsvOptions *options, const Shape *shape, bool may_lack, Field *fields,
                        CsvColumn *columns, Problem *problem) {
  for (uint32_t i = 0; i < options->table.typings.count; i++) {
    Typing typing = options->table.typings.items[i];
    int field = find_column(shape, typing.column);
    if (field < 0 && may_lack && typing.column.type == VALUE_TEXT)
      continue;
    if (field < 0)
      return shape_refuse_column(shape, typing.column, " in types", problem);
    if (!fields[field].untyped)
      return problem_set(problem, PROBLEM_USAGE, "types names column %d twice", field + 1);
    if (typing.column.type == VALUE_TEXT)
      fields[field].key = typing.column;
    fields[field].untyped = false;
    typing.type.decimal = columns[field].type.decimal;
    typing.type.point_may_group = columns[field].type.point_may_group;
    columns[field].type = typing.type;
  }
  return true;
}

/* Several files */

/* The field of `own` that is this one of the common shape, or -1. */
static int find_own(const Shape *own, const Shape *common, uint32_t number) {
  int found = shape_find(own, common->fields[number].key);
  return found >= 0 && shape_find(common, own->fields[found].key) == (int)number ? found : -1;
}

static void take_inferred(const CsvColumn *common, Field *field, CsvColumn *column) {
  column->is_settled = common->is_settled;
  if (common->type.is_inferred && field->untyped) {
    field->untyped = false;
    column->type.kind = common->type.kind;
    column->type.is_inferred = true;
  }
}

/* With `has_all`, the common columns that the file lacks are there too, and absent in each row. */
static bool follow_common(CsvColumns *made, const CsvColumns *common, bool has_all, Arena *arena) {
  const Shape *own = made->shape;
  size_t most = (size_t)own->count + common->shape->count;
  Field *fields = ARENA_NEW(arena, Field, most);
  CsvColumn *columns = ARENA_NEW(arena, CsvColumn, most);
  if (fields == NULL || columns == NULL)
    return false;
  uint32_t count = 0;
  for (uint32_t i = 0; i < common->shape->count; i++) {
    int found = find_own(own, common->shape, i);
    if (found < 0 && !has_all)
      continue;
    fields[count] = common->shape->fields[i];
    columns[count] = (CsvColumn){.position = CSV_NOWHERE, .in_common = (int)i};
    if (found >= 0) {
      made->columns[found].in_common = (int)i;
      fields[count].untyped = own->fields[found].untyped;
      columns[count] = made->columns[found];
    }
    take_inferred(&common->columns[i], &fields[count], &columns[count]);
    count++;
  }
  for (uint32_t i = 0; i < own->count; i++) {
    if (made->columns[i].in_common < 0) {
      fields[count] = own->fields[i];
      columns[count++] = made->columns[i];
    }
  }
  made->columns = columns;
  made->shape = shape_new(arena, &(Shape){own->kind, true, count, count, .fields = fields});
  return made->shape != NULL;
}

static bool set_shape(CsvColumns *made, const Shape *draft, Arena *arena, Problem *problem) {
  made->shape = shape_new(arena, draft);
  return made->shape != NULL || problem_no_memory(problem);
}

bool csv_columns_make(CsvColumns *made, const CsvOptions *options, CsvHeader header,
                      const CsvColumns *common, Arena *arena, Problem *problem) {
  const Value *names = header.names;
  uint32_t width = header.width, named = header.padding < width ? width - header.padding : 1;
  Field *fields = ARENA_NEW(arena, Field, width);
  CsvColumn *columns = ARENA_NEW(arena, CsvColumn, width);
  *made = (CsvColumns){.columns = columns, .width = width, .least_width = named};
  if (fields == NULL || columns == NULL)
    return problem_no_memory(problem);
  CellType text = {.decimal = options->table.decimal, .point_may_group = header.separator == ';'};
  for (uint32_t i = 0; i < width; i++) {
    fields[i] = (Field){names == NULL ? value_integer((int64_t)i + 1) : value_nil(), true};
    columns[i] =
        (CsvColumn){.position = i, .type = text, .is_padding = i >= named, .in_common = -1};
  }
  Shape draft = {names == NULL ? SHAPE_ARRAY : SHAPE_ROW, true, width, width, .fields = fields};
  if (names != NULL && !name_fields(fields, names, width, arena))
    return problem_no_memory(problem);
  bool has_all = options->table.all_names.length > 0;
  return set_shape(made, &draft, arena, problem) &&
         apply_types(options, made->shape, has_all && common != NULL, fields, columns, problem) &&
         set_shape(made, &draft, arena, problem) &&
         (common == NULL || follow_common(made, common, has_all, arena) ||
          problem_no_memory(problem));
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

bool csv_columns_infer(CsvColumns *made, const Guess *guesses, CsvColumns *common, Arena *arena) {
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
    const CsvColumn *own = &made->columns[i];
    if (csv_is_to_be_inferred(made, i) && own->in_common >= 0) {
      common->columns[own->in_common].type = own->type;
      common->columns[own->in_common].is_settled = true;
    }
  }
  draft.fields = fields;
  made->shape = shape_new(arena, &draft);
  return made->shape != NULL;
}
