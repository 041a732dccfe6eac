#include "format/columnar/layout.h"

#include "base/utf8.h"
#include "batch/compare.h"
#include "batch/rows.h"

enum { MOST_TYPES = 1 << 16 };

static bool copy_typings(Typings *typings, Arena *arena) {
  Typing *items = arena_copy(arena, typings->items, typings->count * sizeof *items);
  for (uint32_t i = 0; items != NULL && i < typings->count; i++) {
    if (!value_copy(&items[i].column, arena))
      return false;
  }
  typings->items = items;
  return items != NULL;
}

/* Inference */

/* A place in a row: the dotted path and the position by which `types` knows it. */
typedef struct Place {
  Text path;
  int64_t position;
  int depth;
} Place;

/* `types` goes before the type that was carried, also within tables. A path leads through lists. */
static bool retype_fields(Layout *layout, ColumnType *type, Text path) {
  for (uint32_t i = 0; layout->options.typings.count > 0 && i < type->count; i++) {
    ColumnType *child = &type->children[i];
    bool is_field = type->kind == COLUMN_STRUCT || (type->kind == COLUMN_MAP && i == 0);
    Text inner = is_field ? column_path(path, child->name, &layout->scratch) : path;
    if (inner.bytes == NULL || !retype_fields(layout, child, inner))
      return false;
    const Typing *typing = typings_find(layout->options.typings, inner, 0);
    if (typing != NULL && !column_is_nested(child))
      column_type_set_cell(child, &typing->type);
  }
  return true;
}

static bool start_type(Layout *layout, ColumnType *type, Place place) {
  const LayoutOptions *options = &layout->options;
  const Typing *typing = typings_find(options->typings, place.path, place.position);
  Value carried = place.depth == 1 && options->carried.type == VALUE_RECORD
                      ? value_get(options->carried, value_text(place.path))
                      : value_nil();
  if (typing != NULL)
    column_type_set_cell(type, &typing->type);
  return typing != NULL || carried.type == VALUE_NIL ||
         (column_type_from_value(type, carried, &layout->fixed) &&
          retype_fields(layout, type, place.path));
}

static ColumnType *add_child(Layout *layout, ColumnType *parent, Text name, Problem *problem) {
  if (++layout->type_count > MOST_TYPES) {
    problem_set(problem, PROBLEM_LIMIT, "the rows have more than %d different fields", MOST_TYPES);
    return NULL;
  }
  if (parent->count == parent->capacity) {
    ColumnType *children = ARENA_NEW(&layout->fixed, ColumnType, 2 * parent->count + 2);
    if (children != NULL && parent->count > 0)
      memcpy(children, parent->children, parent->count * sizeof *children);
    parent->children = children != NULL ? children : parent->children;
    parent->capacity = children != NULL ? 2 * parent->count + 2 : parent->capacity;
  }
  name.bytes = name.bytes != NULL ? arena_copy(&layout->fixed, name.bytes, name.length) : NULL;
  if (parent->count == parent->capacity || name.bytes == NULL) {
    problem_no_memory(problem);
    return NULL;
  }
  parent->children[parent->count] = (ColumnType){.name = name};
  return &parent->children[parent->count++];
}

static ColumnType *add_field(Layout *layout, ColumnType *parent, Text name, Place place,
                             Problem *problem) {
  if (name.bytes != NULL && utf8_valid_prefix(name.bytes, name.length) < name.length) {
    problem_set(problem, PROBLEM_DATA, "the name %s is not UTF-8", text_excerpt(name).string);
    return NULL;
  }
  ColumnType *child = add_child(layout, parent, name, problem);
  if (child == NULL)
    return NULL;
  place = (Place){column_path(place.path, child->name, &layout->scratch),
                  place.depth == 0 ? parent->count : 0, place.depth + 1};
  if (place.path.bytes != NULL && start_type(layout, child, place))
    return child;
  problem_no_memory(problem);
  return NULL;
}

/* Rows mostly have their fields in one order, so the search starts after the last that was found.
 */
static ColumnType *find_field(const ColumnType *parent, Text name, uint32_t *next) {
  for (uint32_t i = 0; name.bytes != NULL && i < parent->count; i++) {
    uint32_t at = *next + i < parent->count ? *next + i : *next + i - parent->count;
    if (text_equal(parent->children[at].name, name)) {
      *next = at + 1;
      return &parent->children[at];
    }
  }
  return NULL;
}

static bool infer(Layout *layout, ColumnType *type, Value value, Place place, Problem *problem);

static bool infer_fields(Layout *layout, ColumnType *type, const Record *record, Place place,
                         Problem *problem) {
  uint32_t next = 0;
  for (uint32_t i = 0; i < record->shape->count; i++) {
    Value key = record->shape->fields[i].key, cell = record->cells[i];
    Text name = column_name_of(key, &layout->scratch);
    ColumnType *child = cell.type != VALUE_NIL ? find_field(type, name, &next) : NULL;
    if (child == NULL &&
        (cell.type == VALUE_NIL || (place.depth == 0 && layout->options.drops_others)))
      continue;
    if (child == NULL && type->is_given)
      return column_refuse_field(key, problem);
    if (key.type != VALUE_TEXT && shape_find_exact(record->shape, value_text(name)) >= 0)
      return problem_set(problem, PROBLEM_DATA, "two fields would be named %s",
                         text_excerpt(name).string);
    child = child != NULL ? child : add_field(layout, type, name, place, problem);
    if (child == NULL)
      return false;
    Text path = value_is_table(cell) ? column_path(place.path, name, &layout->scratch) : name;
    if (!infer(layout, child, cell, (Place){path, 0, place.depth + 1}, problem))
      return place.depth == 0 && shape_blame_column(key, problem);
  }
  return true;
}

/* A type that `types` gave before the column turned out to hold lists is that of their elements. */
static bool make_list(Layout *layout, ColumnType *type, Problem *problem) {
  ColumnType element = *type;
  *type = (ColumnType){type->name, .kind = COLUMN_LIST};
  element.name = text_of("element");
  ColumnType *child = add_child(layout, type, element.name, problem);
  if (child != NULL)
    *child = element;
  return child != NULL;
}

static bool infer_table(Layout *layout, ColumnType *type, Value value, Place place,
                        Problem *problem) {
  bool is_open = type->kind == COLUMN_NULL ? !type->is_given : type->has_cell && !type->has_value;
  if (place.depth >= COLUMN_MAX_DEPTH)
    return problem_set(problem, PROBLEM_LIMIT, "tables are nested more than %d deep",
                       COLUMN_MAX_DEPTH);
  if (!type->is_given && column_is_nested(type) && !type->has_value &&
      !value_is_empty_table(value)) {
    *type = (ColumnType){.name = type->name};
    is_open = true;
  }
  if (is_open && value.type == VALUE_ARRAY && !make_list(layout, type, problem))
    return false;
  type->kind = type->kind == COLUMN_NULL && is_open ? COLUMN_STRUCT : type->kind;
  type->has_value |= !value_is_empty_table(value);
  if (type->kind == COLUMN_STRUCT && value.type == VALUE_RECORD)
    return infer_fields(layout, type, value.as.record, place, problem);
  if (type->kind == COLUMN_STRUCT || !column_is_nested(type))
    return (column_is_nested(type) && value_is_empty_table(value)) ||
           column_refuse(type, value, problem);
  Value elements;
  if (!column_elements(type, value, &elements, &layout->scratch, problem))
    return false;
  place.depth++;
  for (uint32_t i = 0; i < elements.length; i++) {
    if (!infer(layout, &type->children[i % type->count], elements.as.items[i], place, problem))
      return false;
  }
  return true;
}

/* Integers give way to floats if all of them have one, and text to binary. */
static void widen(ColumnType *type, Value value) {
  static const ColumnKind kinds[] = {[VALUE_BOOLEAN] = COLUMN_BOOLEAN,
                                     [VALUE_INTEGER] = COLUMN_INTEGER,
                                     [VALUE_FLOAT] = COLUMN_FLOAT,
                                     [VALUE_TEXT] = COLUMN_TEXT};
  if (value.type > VALUE_TEXT)
    return;
  if (type->kind == COLUMN_NULL ||
      (type->kind == COLUMN_INTEGER && value.type == VALUE_FLOAT && !type->has_wide_integer)) {
    type->kind = kinds[value.type];
    type->size = value_is_number(value) ? 64 : 0;
  }
  if (value.type == VALUE_INTEGER)
    type->has_wide_integer |= !value_equal(value, value_float((double)value.as.integer));
  if (type->kind == COLUMN_TEXT && value.type == VALUE_TEXT &&
      utf8_valid_prefix(value.as.bytes, value.length) < value.length)
    type->kind = COLUMN_BINARY;
}

static bool infer(Layout *layout, ColumnType *type, Value value, Place place, Problem *problem) {
  Raw unused;
  if (value_is_missing(value))
    return true;
  if (value_is_table(value))
    return infer_table(layout, type, value, place, problem);
  if (!type->is_given)
    widen(type, value);
  type->has_value = true;
  return column_prepare(type, &value, &layout->scratch, problem) &&
         (value_is_missing(value) || column_write(type, value, &unused, &layout->scratch, problem));
}

bool layout_open(Layout *layout, LayoutOptions options) {
  Problem unused;
  layout->options = options;
  layout->row.kind = COLUMN_STRUCT;
  if (!copy_typings(&layout->options.typings, &layout->fixed) ||
      !value_copy(&layout->options.carried, &layout->fixed))
    return false;
  for (uint32_t i = 0; options.names.type == VALUE_ARRAY && i < options.names.length; i++) {
    Text name = column_name_of(options.names.as.items[i], &layout->scratch);
    if (add_field(layout, &layout->row, name, (Place){0}, &unused) == NULL &&
        unused.code == PROBLEM_MEMORY)
      return false;
  }
  return true;
}

/* NULL without memory. */
static const Shape *shape_of_columns(const ColumnType *type, Arena *arena) {
  Field *fields = ARENA_NEW(arena, Field, type->count);
  for (uint32_t i = 0; fields != NULL && i < type->count; i++)
    fields[i] = (Field){.key = value_text(type->children[i].name)};
  Shape draft = {SHAPE_OBJECT, false, type->count, type->count, .fields = fields};
  return fields == NULL ? NULL : shape_new(arena, &draft);
}

/* The columns that were asked for name an array's positions. */
static bool name_positions(const Layout *layout, const Shape **shape, Arena *arena,
                           Problem *problem) {
  const ColumnType *row = &layout->row;
  if (!layout->options.drops_others || !shape_has_only_positions(*shape))
    return true;
  if (!shape_check_count(*shape, row->count, problem))
    return false;
  *shape = row->shape != NULL ? row->shape : shape_of_columns(row, arena);
  return *shape != NULL || problem_no_memory(problem);
}

static bool as_named_row(Layout *layout, Value item, const Record **row, Problem *problem) {
  if (!value_as_row(item, row, &layout->scratch, problem))
    return false;
  const Shape *shape = (*row)->shape;
  if (!name_positions(layout, &shape, &layout->scratch, problem))
    return false;
  if (shape == (*row)->shape)
    return true;
  Record *named = record_new(&layout->scratch, shape);
  if (named == NULL)
    return problem_no_memory(problem);
  memcpy(named->cells, (*row)->cells, shape->count * sizeof *named->cells);
  *row = named;
  return true;
}

static bool hold(Layout *layout, const Batch *batch, Lane lane, Problem *problem) {
  const Record *row = NULL;
  Value item;
  arena_reset(&layout->scratch);
  if (!batch_item(batch, lane, &layout->scratch, &item))
    return problem_no_memory(problem);
  if (!as_named_row(layout, item, &row, problem) ||
      !infer_fields(layout, &layout->row, row, (Place){0}, problem))
    return false;
  item = value_record(row);
  return (shape_set_copy_value(&layout->shapes, &item, &layout->held) &&
          buffer_append(&layout->rows, &item, sizeof item)) ||
         problem_no_memory(problem);
}

uint32_t layout_add(Layout *layout, const Batch *batch, Problem *problem) {
  uint32_t count = 0;
  while (count < batch->selection.count &&
         hold(layout, batch, batch->selection.lanes[count], problem))
    count++;
  return count;
}

/* Settling */

/* What no value has told is text, and a struct must have a field, so one without is a map. */
static bool settle(Layout *layout, ColumnType *type) {
  Problem unused;
  if (type->kind == COLUMN_NULL && !type->is_given)
    type->kind = COLUMN_TEXT;
  if (type->kind == COLUMN_STRUCT && type->count == 0 && type != &layout->row) {
    type->kind = COLUMN_MAP;
    layout->type_count = 0;
    if (add_child(layout, type, text_of("key"), &unused) == NULL ||
        add_child(layout, type, text_of("value"), &unused) == NULL)
      return false;
  }
  for (uint32_t i = 0; i < type->count; i++) {
    if (!settle(layout, &type->children[i]))
      return false;
  }
  if (type->kind != COLUMN_STRUCT)
    return true;
  type->shape = shape_of_columns(type, &layout->fixed);
  return type->shape != NULL;
}

bool layout_settle(Layout *layout) {
  layout->is_settled = true;
  return settle(layout, &layout->row);
}

bool layout_take(Layout *layout, Batch *batch) {
  size_t left = layout_count(layout) - layout->taken;
  uint32_t count = left < BATCH_LANES ? (uint32_t)left : BATCH_LANES;
  arena_reset(&layout->scratch);
  if (!batch_new(batch, &layout->scratch, NULL, count))
    return false;
  if (count > 0) {
    batch->columns[0]->cells = BUFFER_ITEMS(&layout->rows, Value) + layout->taken;
    layout->taken += count;
    return true;
  }
  buffer_free(&layout->rows);
  arena_free(&layout->held);
  shape_set_free(&layout->shapes);
  layout->taken = 0;
  return true;
}

bool layout_arrange(Layout *layout, Batch *batch, const Value ***columns, Arena *arena,
                    Problem *problem) {
  if (!batch_keep_leading_rows(batch, arena, problem))
    return false;
  const Shape *shape = batch->shape;
  if (!name_positions(layout, &shape, arena, problem))
    return false;
  const int *children = column_match_fields(&layout->row, shape, arena);
  const Value **cells = *columns = ARENA_NEW(arena, const Value *, layout->row.count);
  if (children == NULL || cells == NULL)
    return problem_no_memory(problem);
  memset((void *)cells, 0, layout->row.count * sizeof *cells);
  for (uint32_t field = 0; field < batch->shape->count; field++) {
    if (children[field] >= 0)
      cells[children[field]] = column_cells(batch->columns[field]);
    if (children[field] >= 0 || layout->options.drops_others)
      continue;
    const Value *strays = column_cells(batch->columns[field]);
    for (uint32_t i = 0; i < batch->selection.count; i++) {
      if (!value_is_missing(strays[batch->selection.lanes[i]]))
        batch->selection.count = i;
    }
    if (batch->selection.count == 0)
      return column_refuse_field(batch->shape->fields[field].key, problem);
  }
  return true;
}

void layout_free(Layout *layout) {
  if (layout->is_settled)
    column_forget_shapes(&layout->row);
  buffer_free(&layout->rows);
  shape_set_free(&layout->shapes);
  arena_free(&layout->held);
  arena_free(&layout->scratch);
  arena_free(&layout->fixed);
}
