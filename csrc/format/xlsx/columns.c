#include "format/xlsx/columns.h"

#include "batch/naming.h"
#include "format/cell/cell.h"
#include "format/xlsx/cells.h"

/* Each makes the shape anew. */
enum { MOST_WIDENINGS = 100 };

static bool gives_arrays(const XlsxOptions *options) {
  return !options->table.has_header && options->table.names.length == 0;
}

/* Takes the place of the old shape, on which `fields` may stand. */
static bool set_shape(XlsxColumns *made, const XlsxOptions *options, const Field *fields,
                      uint32_t count) {
  Arena arena = {0};
  const Shape *shape = shape_new(&arena, &(Shape){gives_arrays(options) ? SHAPE_ARRAY : SHAPE_ROW,
                                                  true, count, count, .fields = fields});
  arena_free(shape != NULL ? &made->arena : &arena);
  if (shape != NULL) {
    made->arena = arena;
    made->shape = shape;
  }
  return shape != NULL;
}

static bool name_columns(XlsxColumns *made, const XlsxOptions *options, const Value *names,
                         uint32_t count, Arena *scratch) {
  Field *fields = ARENA_NEW(scratch, Field, count);
  for (uint32_t i = 0; fields != NULL && i < count; i++)
    fields[i] = (Field){.key = gives_arrays(options) ? value_integer((int64_t)i + 1) : value_nil()};
  return fields != NULL && (gives_arrays(options) || name_fields(fields, names, count, scratch)) &&
         set_shape(made, options, fields, count);
}

/* Where they are */

typedef struct Extent {
  uint32_t first, end;
} Extent;

/* Marks the columns in which a row has something. */
static void add_used(XlsxColumns *made, const Sheet *sheet, const SheetRow *row, Extent *extent) {
  for (uint32_t i = 0; i < row->count; i++) {
    const SheetCell *cell = sheet_cell(sheet, row, i);
    if (sheet_cell_is_blank(cell))
      continue;
    made->fields[cell->column] = 1;
    extent->first = cell->column < extent->first ? cell->column : extent->first;
    extent->end = cell->column >= extent->end ? cell->column + 1U : extent->end;
  }
}

/* Numbers the fields in the order of the sheet, and counts them. */
static uint32_t place_columns(XlsxColumns *made, const Sheet *sheet, size_t sample) {
  const XlsxOptions *options = sheet->options;
  Extent all = {SHEET_COLUMNS, 0}, table = all;
  for (size_t i = 0; i < sample; i++) {
    add_used(made, sheet, &sheet_rows(sheet)[i], &all);
    table = i == 0 ? all : table;
  }
  uint32_t named = options->table.names.length, count = 0;
  if (!options->table.has_header)
    table = named > 0 && all.end > named ? (Extent){all.first, all.first + named}
                                         : (Extent){0, named > 0 ? named : all.end};
  for (uint32_t i = 0; i < SHEET_COLUMNS; i++) {
    bool is_in =
        (i >= table.first && i < table.end) || (options->table.has_header && made->fields[i] != 0);
    made->fields[i] = is_in ? ++count : 0;
  }
  return named > 0 ? named : count;
}

static const Value *read_header(const XlsxColumns *made, const Sheet *sheet, uint32_t count,
                                Arena *scratch, Problem *problem) {
  const SheetRow *header = sheet_rows(sheet);
  Value *names = ARENA_NEW(scratch, Value, count);
  size_t length = 0;
  for (uint32_t i = 0; names != NULL && i < count; i++)
    names[i] = value_text(text_of(""));
  for (uint32_t i = 0; names != NULL && i < header->count; i++) {
    const SheetCell *cell = sheet_cell(sheet, header, i);
    Text name = xlsx_cell_as_text(sheet, cell, scratch);
    if (name.bytes == NULL)
      names = NULL;
    else if (made->fields[cell->column] != 0)
      names[made->fields[cell->column] - 1] = value_text(cell_trim(name));
    length += name.length;
    if (length > sheet->options->table.max_row) {
      problem_set(problem, PROBLEM_LIMIT,
                  "the header is longer than %zu bytes; to read it, raise max_row",
                  sheet->options->table.max_row);
      return NULL;
    }
  }
  if (names == NULL)
    problem_no_memory(problem);
  return names;
}

/* Puts the columns of all files first, in their order and spelling. */
static bool follow_others(XlsxColumns *made, const XlsxOptions *options, Arena *scratch) {
  const Shape *own = made->shape;
  uint32_t count = options->table.all_names.length;
  Value *names = ARENA_NEW(scratch, Value, count + own->count);
  uint32_t *moved = ARENA_NEW(scratch, uint32_t, own->count);
  if (names == NULL || moved == NULL)
    return false;
  memset(moved, 0, own->count * sizeof *moved);
  for (uint32_t i = 0; i < count; i++) {
    names[i] = options->table.all_names.as.items[i];
    int found = shape_find(own, names[i]);
    if (found >= 0 && (moved[found] == 0 || shape_find_exact(own, names[i]) == found))
      moved[found] = i + 1;
  }
  for (uint32_t i = 0; i < own->count; i++) {
    if (moved[i] == 0) {
      names[count] = own->fields[i].key;
      moved[i] = ++count;
    }
  }
  for (uint32_t i = 0; i < SHEET_COLUMNS; i++)
    made->fields[i] = made->fields[i] != 0 ? moved[made->fields[i] - 1] : 0;
  return name_columns(made, options, names, count, scratch);
}

static bool mark_own(XlsxColumns *made) {
  if (!buffer_extend(&made->columns, made->shape->count * sizeof(XlsxColumn)))
    return false;
  for (uint32_t i = 0; i < SHEET_COLUMNS; i++) {
    if (made->fields[i] != 0)
      xlsx_column(made, made->fields[i] - 1)->is_own = true;
  }
  return true;
}

/* Types */

static int find_field(const XlsxColumns *made, Value column) {
  if (column.type == VALUE_TEXT)
    return shape_find(made->shape, column);
  for (int64_t i = 0, position = 0; i < SHEET_COLUMNS; i++) {
    if (made->fields[i] != 0 && ++position == column.as.integer)
      return (int)made->fields[i] - 1;
  }
  return -1;
}

static bool apply_types(XlsxColumns *made, const XlsxOptions *options, Arena *scratch,
                        Problem *problem) {
  const Shape *shape = made->shape;
  Field *fields = arena_copy(scratch, shape->fields, shape->count * sizeof *fields);
  for (uint32_t i = 0; fields != NULL && i < options->table.typings.count; i++) {
    Typing typing = options->table.typings.items[i];
    int field = find_field(made, typing.column);
    if (field < 0)
      return shape_refuse_column(shape, typing.column, " in types", problem);
    XlsxColumn *column = xlsx_column(made, (uint32_t)field);
    if (column->has_type)
      return problem_set(problem, PROBLEM_USAGE, "types names column %d twice", field + 1);
    fields[field].key = typing.column.type == VALUE_TEXT ? typing.column : fields[field].key;
    column->has_type = true;
    column->type = typing.type;
    column->type.decimal = options->table.decimal;
  }
  return (fields != NULL && set_shape(made, options, fields, shape->count)) ||
         problem_no_memory(problem);
}

static bool infer_times(XlsxColumns *made, const Sheet *sheet, size_t sample, Arena *scratch) {
  const XlsxOptions *options = sheet->options;
  Evidence *evidence =
      ARENA_NEW(scratch, Evidence, made->shape->count + 1); /* as `fields` counts */
  if (evidence == NULL)
    return false;
  memset(evidence, 0, (made->shape->count + 1) * sizeof *evidence);
  for (size_t number = options->table.has_header; number < sample; number++) {
    const SheetRow *row = &sheet_rows(sheet)[number];
    for (uint32_t i = 0; i < row->count; i++) {
      const SheetCell *cell = sheet_cell(sheet, row, i);
      Evidence own = xlsx_cell_evidence(sheet, cell), *all = &evidence[made->fields[cell->column]];
      *all = own > *all ? own : *all;
    }
  }
  for (uint32_t i = 0; i < options->time_columns.length; i += 2) {
    const Value *pair = &options->time_columns.as.items[i];
    bool is_date = text_equal(value_as_text(pair[1]), text_of(cell_kind_name(CELL_DATE)));
    evidence[find_field(made, pair[0]) + 1] = is_date ? EVIDENCE_DATE : EVIDENCE_TIMESTAMP;
  }
  for (uint32_t i = 0; i < made->shape->count; i++) {
    XlsxColumn *column = xlsx_column(made, i);
    if (column->has_type || evidence[i + 1] == EVIDENCE_NONE || evidence[i + 1] == EVIDENCE_OTHER)
      continue;
    column->has_type = true;
    column->type = (CellType){.kind = evidence[i + 1] == EVIDENCE_DATE ? CELL_DATE : CELL_TIMESTAMP,
                              .is_inferred = true,
                              .zone = options->zone};
  }
  return true;
}

bool xlsx_columns_make(XlsxColumns *made, const Sheet *sheet, size_t sample, Arena *scratch,
                       Problem *problem) {
  const XlsxOptions *options = sheet->options;
  uint32_t count = place_columns(made, sheet, sample);
  const Value *names = options->table.names.as.items;
  if (options->table.has_header &&
      (names = read_header(made, sheet, count, scratch, problem)) == NULL)
    return false;
  if (!name_columns(made, options, names, count, scratch) ||
      (options->table.all_names.length > 0 && !follow_others(made, options, scratch)) ||
      !mark_own(made))
    return problem_no_memory(problem);
  return apply_types(made, options, scratch, problem) &&
         (options->table.tolerates || infer_times(made, sheet, sample, scratch) ||
          problem_no_memory(problem));
}

bool xlsx_columns_widen(XlsxColumns *made, const Sheet *sheet, const SheetRow *row, Arena *scratch,
                        Problem *problem) {
  const XlsxOptions *options = sheet->options;
  uint32_t old = made->shape->count, count = old;
  for (uint32_t i = 0; i < row->count; i++) {
    const SheetCell *cell = sheet_cell(sheet, row, i);
    if (!xlsx_columns_lack(made, cell))
      continue;
    if (options->table.names.length > 0)
      return problem_set(problem, PROBLEM_DATA,
                         "column %s has a value, and `header` has no name for it",
                         column_letters(cell->column).string);
    for (uint32_t column = gives_arrays(options) ? count : cell->column; column <= cell->column;
         column++)
      made->fields[column] = ++count;
  }
  if (++made->widenings > MOST_WIDENINGS)
    return problem_set(problem, PROBLEM_LIMIT,
                       "more than %d rows go past all those above them; give the columns names, in "
                       "the sheet or in `header`",
                       MOST_WIDENINGS);
  Value *names = ARENA_NEW(scratch, Value, count);
  for (uint32_t i = 0; names != NULL && i < count; i++)
    names[i] = i < old ? made->shape->fields[i].key : value_text(text_of(""));
  return (names != NULL && name_columns(made, options, names, count, scratch) && mark_own(made)) ||
         problem_no_memory(problem);
}

void xlsx_columns_free(XlsxColumns *made) {
  buffer_free(&made->columns);
  arena_free(&made->arena);
}
