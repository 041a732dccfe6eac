#include "format/columnar/wide_decimal.h"
#include "format/parquet/schema.h"

enum { MOST_ELEMENTS = 1 << 17 };

typedef struct Reading {
  Text elements;
  int64_t left;
  uint32_t leaves;
  Arena *arena;
  Problem *problem;
} Reading;

typedef struct Levels {
  int definition, repetition, depth;
} Levels;

/* Scalars */

static void apply_converted(const Thrift *element, ColumnType *type) {
  int64_t converted = element->numbers[ELEMENT_CONVERTED];
  if (converted == CONVERTED_UTF8 || converted == CONVERTED_ENUM || converted == CONVERTED_JSON) {
    type->kind = COLUMN_TEXT;
  } else if (converted == CONVERTED_DECIMAL) {
    *type = (ColumnType){type->name, COLUMN_DECIMAL, (int)element->numbers[ELEMENT_PRECISION],
                         .scale = (int)element->numbers[ELEMENT_SCALE]};
  } else if (converted == CONVERTED_DATE) {
    type->kind = COLUMN_DATE;
  } else if (converted >= CONVERTED_TIME_MILLIS && converted <= CONVERTED_TIMESTAMP_MICROS) {
    type->kind = converted <= CONVERTED_TIME_MICROS ? COLUMN_TIME : COLUMN_TIMESTAMP;
    type->scale = (converted - CONVERTED_TIME_MILLIS) % 2 == 0 ? 3 : 6;
  } else if (converted >= CONVERTED_UINT_8 && converted < CONVERTED_JSON) {
    *type = (ColumnType){type->name, COLUMN_INTEGER, 8 << (converted - CONVERTED_UINT_8) % 4,
                         .is_unsigned = converted < CONVERTED_INT_8};
  }
}

/* A type that is not known leaves the values as they are stored. */
static void apply_logical(const Thrift *logical, ColumnType *type) {
  int choice = thrift_choice(logical);
  Thrift part, unit;
  thrift_part(logical, choice, &part);
  thrift_part(&part, TIME_UNIT, &unit);
  if (choice == LOGICAL_STRING || choice == LOGICAL_ENUM || choice == LOGICAL_JSON)
    type->kind = COLUMN_TEXT;
  else if (choice == LOGICAL_DECIMAL)
    *type = (ColumnType){type->name, COLUMN_DECIMAL, (int)part.numbers[DECIMAL_PRECISION],
                         .scale = (int)part.numbers[DECIMAL_SCALE]};
  else if (choice == LOGICAL_TIME || choice == LOGICAL_TIMESTAMP)
    *type = (ColumnType){type->name, choice == LOGICAL_TIME ? COLUMN_TIME : COLUMN_TIMESTAMP,
                         .scale = 3 * thrift_choice(&unit), .is_local = !part.numbers[TIME_IS_UTC]};
  else if (choice == LOGICAL_INTEGER)
    *type = (ColumnType){type->name, COLUMN_INTEGER, (int)part.numbers[INTEGER_BITS],
                         .is_unsigned = !part.numbers[INTEGER_IS_SIGNED]};
  else if (choice == LOGICAL_FLOAT16)
    *type = (ColumnType){type->name, COLUMN_FLOAT, .size = 16};
  else if (choice == LOGICAL_DATE || choice == LOGICAL_UUID || choice == LOGICAL_NULL)
    type->kind = choice == LOGICAL_DATE   ? COLUMN_DATE
                 : choice == LOGICAL_UUID ? COLUMN_UUID
                                          : COLUMN_NULL;
}

static bool can_be_stored_so(const Branch *leaf) {
  const ColumnType *type = leaf->type;
  bool is_integer = leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64;
  bool is_bytes = leaf->physical >= PHYSICAL_BYTES, has_unit = type->scale >= 3 && type->scale <= 9;
  switch (type->kind) {
  case COLUMN_INTEGER:
    return is_integer &&
           (type->size == 8 || type->size == 16 || type->size == 32 || type->size == 64);
  case COLUMN_FLOAT:
    return type->size != 16 || (leaf->physical == PHYSICAL_FIXED && leaf->width == 2);
  case COLUMN_TEXT:
    return is_bytes;
  case COLUMN_UUID:
    return leaf->physical == PHYSICAL_FIXED && leaf->width == UUID_BYTES;
  case COLUMN_DATE:
    return leaf->physical == PHYSICAL_INT32;
  case COLUMN_TIME:
    return is_integer && has_unit;
  case COLUMN_TIMESTAMP:
    return (leaf->physical == PHYSICAL_INT64 || leaf->physical == PHYSICAL_INT96) && has_unit;
  case COLUMN_DECIMAL:
    return (is_integer || is_bytes) && type->size > 0 && type->scale >= 0 &&
           type->scale <= WIDE_DECIMAL_MAX_SCALE;
  default:
    return true;
  }
}

static bool read_leaf(Reading *reading, const Thrift *element, Branch *leaf) {
  static const ColumnKind kinds[] = {COLUMN_BOOLEAN,   COLUMN_INTEGER, COLUMN_INTEGER,
                                     COLUMN_TIMESTAMP, COLUMN_FLOAT,   COLUMN_FLOAT,
                                     COLUMN_BINARY,    COLUMN_BINARY};
  int64_t physical = element->numbers[ELEMENT_TYPE], width = element->numbers[ELEMENT_WIDTH];
  ColumnType *type = leaf->type;
  Thrift logical;
  if (physical < 0 || physical >= PHYSICAL_TYPES ||
      (physical == PHYSICAL_FIXED && (width <= 0 || width > INT32_MAX)))
    return parquet_damaged(reading->problem, "a column has no valid type");
  leaf->physical = (Physical)physical;
  leaf->width = physical == PHYSICAL_FIXED ? (uint32_t)width : physical_width(leaf->physical);
  type->kind = kinds[physical];
  type->size = physical == PHYSICAL_FIXED ? (int)width : 8 * (int)leaf->width;
  type->scale = physical == PHYSICAL_INT96 ? 6 : 0; /* written back so, all its years fit */
  if (thrift_part(element, ELEMENT_LOGICAL, &logical) && thrift_choice(&logical) != 0)
    apply_logical(&logical, type);
  else if (thrift_has(element, ELEMENT_CONVERTED))
    apply_converted(element, type);
  if (element->numbers[ELEMENT_CONVERTED] == CONVERTED_INTERVAL)
    leaf->refusal = "the type INTERVAL";
  else if (!can_be_stored_so(leaf))
    leaf->refusal = "a logical type that does not suit its physical one";
  reading->leaves++;
  return true;
}

/* Groups */

static bool take_element(Reading *reading, Thrift *element) {
  int64_t *children = &element->numbers[ELEMENT_CHILDREN];
  return (reading->left-- > 0 && thrift_take(&reading->elements, element) && *children >= 0 &&
          *children <= reading->left) ||
         parquet_damaged(reading->problem, "its schema is not a tree");
}

static bool peek_element(const Reading *reading, Thrift *element) {
  Reading ahead = *reading;
  return take_element(&ahead, element);
}

static bool add_children(Reading *reading, Branch *branch, ColumnKind kind, uint32_t count) {
  ColumnType *types = ARENA_NEW(reading->arena, ColumnType, count);
  branch->children = ARENA_NEW(reading->arena, Branch, count);
  if (types == NULL || branch->children == NULL)
    return problem_no_memory(reading->problem);
  for (uint32_t i = 0; i < count; i++) {
    types[i] = (ColumnType){.name = text_of("element")};
    branch->children[i] = (Branch){.type = &types[i]};
  }
  *branch->type = (ColumnType){branch->type->name, kind, .children = types, .count = count};
  return true;
}

static bool read_field(Reading *reading, Branch *branch, Levels levels);
static bool read_content(Reading *reading, const Thrift *element, Branch *branch, Levels levels);

static bool read_fields(Reading *reading, const Thrift *group, ColumnKind kind, Branch *branch,
                        Levels levels) {
  if (!add_children(reading, branch, kind, (uint32_t)group->numbers[ELEMENT_CHILDREN]))
    return false;
  for (uint32_t i = 0; i < branch->type->count; i++) {
    if (!read_field(reading, &branch->children[i], levels))
      return false;
  }
  return kind == COLUMN_LIST ||
         column_type_make_shape(branch->type, levels.depth == 0 ? SHAPE_ROW : SHAPE_OBJECT,
                                reading->arena) ||
         problem_no_memory(reading->problem);
}

static Levels enter_repeated(Branch *branch, Levels levels) {
  branch->repetition = (uint8_t)(levels.repetition + 1);
  return (Levels){levels.definition + 1, levels.repetition + 1, levels.depth + 1};
}

/* For a list whose repeated field is itself the element. */
static bool read_bare_list(Reading *reading, const Thrift *repeated, Branch *branch,
                           Levels levels) {
  return add_children(reading, branch, COLUMN_LIST, 1) &&
         read_content(reading, repeated, branch->children, enter_repeated(branch, levels));
}

/* The rules are those of Parquet's LogicalTypes.md, for the lists of older writers. */
static bool read_list(Reading *reading, const Thrift *group, bool is_map, Branch *branch,
                      Levels levels) {
  Thrift repeated, inner = {0};
  if (!take_element(reading, &repeated))
    return false;
  int64_t count = repeated.numbers[ELEMENT_CHILDREN];
  if (count > 0 && !peek_element(reading, &inner))
    return false;
  if (is_map && (count == 1 || count == 2))
    return read_fields(reading, &repeated, count == 2 ? COLUMN_MAP : COLUMN_LIST, branch,
                       enter_repeated(branch, levels));
  Text name = repeated.parts[ELEMENT_NAME], rest = name;
  bool is_element =
      count != 1 || inner.numbers[ELEMENT_REPETITION] == REPEATED ||
      text_equal(name, text_of("array")) ||
      (text_take_prefix(&rest, group->parts[ELEMENT_NAME]) && text_equal(rest, text_of("_tuple")));
  return is_element
             ? read_bare_list(reading, &repeated, branch, levels)
             : read_fields(reading, &repeated, COLUMN_LIST, branch, enter_repeated(branch, levels));
}

static bool read_group(Reading *reading, const Thrift *group, Branch *branch, Levels levels) {
  Thrift logical, first;
  thrift_part(group, ELEMENT_LOGICAL, &logical);
  int64_t converted = group->numbers[ELEMENT_CONVERTED];
  int choice = thrift_choice(&logical);
  bool is_map =
      choice == LOGICAL_MAP || converted == CONVERTED_MAP || converted == CONVERTED_MAP_KEY_VALUE;
  if (!peek_element(reading, &first))
    return false;
  if (choice == LOGICAL_VARIANT)
    branch->refusal = "the type VARIANT";
  if ((is_map || choice == LOGICAL_LIST || converted == CONVERTED_LIST) &&
      group->numbers[ELEMENT_CHILDREN] == 1 && first.numbers[ELEMENT_REPETITION] == REPEATED)
    return read_list(reading, group, is_map, branch, levels);
  return read_fields(reading, group, COLUMN_STRUCT, branch, levels);
}

static void begin_branch(const Reading *reading, Branch *branch, Levels levels) {
  branch->first_leaf = reading->leaves;
  branch->definition = (uint8_t)levels.definition;
  branch->repetition = (uint8_t)levels.repetition;
}

static void end_branch(const Reading *reading, Branch *branch) {
  branch->leaf_count = reading->leaves - branch->first_leaf;
  for (uint32_t i = 0; i < branch->type->count && branch->refusal == NULL; i++)
    branch->refusal = branch->children[i].refusal;
}

/* Reads what an element holds, apart from its own repetition. */
static bool read_content(Reading *reading, const Thrift *element, Branch *branch, Levels levels) {
  if (levels.depth > COLUMN_MAX_DEPTH)
    return problem_set(reading->problem, PROBLEM_LIMIT, "its columns are nested more than %d deep",
                       COLUMN_MAX_DEPTH);
  begin_branch(reading, branch, levels);
  bool is_group = element->numbers[ELEMENT_CHILDREN] > 0;
  if (!is_group && !thrift_has(element, ELEMENT_TYPE))
    return parquet_unsupported(reading->problem, "a group with no fields");
  if (!(is_group ? read_group(reading, element, branch, levels)
                 : read_leaf(reading, element, branch)))
    return false;
  end_branch(reading, branch);
  return true;
}

static bool read_field(Reading *reading, Branch *branch, Levels levels) {
  Thrift element;
  if (!take_element(reading, &element))
    return false;
  int64_t repetition = element.numbers[ELEMENT_REPETITION];
  branch->type->name =
      element.parts[ELEMENT_NAME].bytes != NULL ? element.parts[ELEMENT_NAME] : text_of("");
  levels.depth++;
  levels.definition += repetition == OPTIONAL;
  if (repetition != REPEATED)
    return read_content(reading, &element, branch, levels);
  begin_branch(reading, branch, levels);
  if (!read_bare_list(reading, &element, branch, levels))
    return false;
  end_branch(reading, branch);
  return true;
}

bool schema_read(Branch *root, Text elements, int64_t count, Arena *arena, Problem *problem) {
  Reading reading = {elements, count, 0, arena, problem};
  Thrift element;
  if (count > MOST_ELEMENTS)
    return problem_set(problem, PROBLEM_LIMIT, "its schema has more than %d fields", MOST_ELEMENTS);
  *root = (Branch){.type = ARENA_NEW(arena, ColumnType, 1)};
  if (root->type == NULL)
    return problem_no_memory(problem);
  *root->type = (ColumnType){0};
  if (!take_element(&reading, &element) ||
      !read_fields(&reading, &element, COLUMN_STRUCT, root, (Levels){0}))
    return false;
  root->leaf_count = reading.leaves;
  return true;
}

void schema_list_leaves(const Branch *branch, const Branch **leaves) {
  if (!column_is_nested(branch->type))
    leaves[branch->first_leaf] = branch;
  for (uint32_t i = 0; i < branch->type->count; i++)
    schema_list_leaves(&branch->children[i], leaves);
}
