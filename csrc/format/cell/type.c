#include "format/cell/type.h"

#include "base/date.h"
#include "base/decimal.h"

static const char *const kind_names[] = {
    [CELL_TEXT] = "text",       [CELL_INTEGER] = "integer", [CELL_NUMBER] = "number",
    [CELL_BOOLEAN] = "boolean", [CELL_DATE] = "date",       [CELL_TIMESTAMP] = "timestamp",
    [CELL_SCALED] = "scaled",
};

const char *cell_kind_name(CellKind kind) {
  return kind_names[kind];
}

static bool read_scale(Text digits, int most, int *scale) {
  int64_t number = 0;
  bool is_scale = digits.length > 0 && is_digit(digits.bytes[0]) &&
                  number_parse_integer(digits, &number) == NUMBER_OK && number <= most;
  *scale = (int)number;
  return is_scale;
}

static bool set_number_format(CellType *type, Text format, Problem *problem) {
  type->format = format;
  if (text_take_prefix(&format, text_of("%.")) && format.length > 0 &&
      is_one_of(format.bytes[--format.length], "feg") &&
      read_scale(format, MOST_NUMBER_DECIMALS, &type->scale))
    return true;
  return problem_set(problem, PROBLEM_USAGE,
                     "the format of a number is %%.Nf, %%.Ne or %%.Ng, with an N up to %d, as in "
                     "\"number:%%.2f\"",
                     MOST_NUMBER_DECIMALS);
}

bool cell_type_set_time_format(CellType *type, Text format, Problem *problem) {
  type->counts_nano = type->kind == CELL_TIMESTAMP && (text_equal(format, text_of("ns")) ||
                                                       text_starts_with(format, text_of("ns:")));
  if (type->counts_nano)
    format = text_after(format, strlen(format.length > strlen("ns") ? "ns:" : "ns"));
  else if (!date_format_has(format, "YymdbBaAHIMSfpzFTsQjuVG") &&
           date_check_format(format, problem))
    return problem_set(problem, PROBLEM_USAGE,
                       "%s is no format, such as \"%%d/%%m/%%Y\"; the only unit is in "
                       "\"timestamp:ns\"",
                       text_excerpt(format).string);
  type->format = format;
  return date_check_format(format, problem);
}

static bool set_detail(CellType *type, Text detail, Problem *problem) {
  switch (type->kind) {
  case CELL_DATE:
  case CELL_TIMESTAMP:
    return cell_type_set_time_format(type, detail, problem);
  case CELL_NUMBER:
    return set_number_format(type, detail, problem);
  case CELL_SCALED:
    return read_scale(detail, GREATEST_SCALE, &type->scale) ||
           problem_set(problem, PROBLEM_USAGE, "give the decimals, 0 to %d, as in \"scaled:2\"",
                       GREATEST_SCALE);
  default:
    return problem_set(problem, PROBLEM_USAGE,
                       "only a date, a timestamp or a number takes a format");
  }
}

bool cell_type_parse(Text name, Zone zone, CellType *type, Problem *problem) {
  const char *colon = memchr(name.bytes, ':', name.length);
  Text kind = {name.bytes, colon == NULL ? name.length : (size_t)(colon - name.bytes)};
  for (size_t i = 0; i < sizeof kind_names / sizeof *kind_names; i++) {
    if (!text_equal(kind, text_of(kind_names[i])))
      continue;
    *type = (CellType){.kind = (CellKind)i, .zone = zone};
    return (colon == NULL && i != CELL_SCALED) ||
           set_detail(type, text_after(name, kind.length + (colon != NULL)), problem);
  }
  return problem_set(problem, PROBLEM_USAGE, "unknown type %s", text_excerpt(name).string);
}

bool cell_type_check_readable(const CellType *type, Problem *problem) {
  Text format = type->format;
  if (format.length == 0 || type->kind == CELL_NUMBER)
    return true;
  if (date_format_has(format, "V") && !date_format_has(format, "GdjFsQ"))
    return problem_set(problem, PROBLEM_USAGE, "the year of a week is %%G, as in \"%%G-W%%V\"");
  return date_format_has(format, "YyFsQ") ||
         (date_format_has(format, "G") && date_format_has(format, "V")) ||
         problem_set(problem, PROBLEM_USAGE, "the format has no year, as in \"%s:%%d/%%m/%%Y\"",
                     kind_names[type->kind]);
}

bool typings_copy(Typings *typings, Arena *arena) {
  if (typings->count == 0)
    return true;
  Typing *items = arena_copy(arena, typings->items, typings->count * sizeof *items);
  typings->items = items;
  for (uint32_t i = 0; items != NULL && i < typings->count; i++) {
    Value format = value_text(items[i].type.format);
    if (!value_copy(&items[i].column, arena) || (format.length > 0 && !value_copy(&format, arena)))
      return false;
    items[i].type.format = value_as_text(format);
  }
  return items != NULL;
}
