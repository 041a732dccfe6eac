#include "format/cell/cell.h"

#include "format/cell/number.h"
#include "format/cell/time.h"

/* Of the space that starts at `bytes`, where two bytes can be read if `may_be_wide`; or 0. */
static size_t space_width(const char *bytes, bool may_be_wide) {
  if (bytes[0] == ' ' || (bytes[0] >= '\t' && bytes[0] <= '\r'))
    return 1;
  return may_be_wide && bytes[0] == '\xC2' && bytes[1] == '\xA0' ? 2 : 0;
}

Text cell_trim(Text text) {
  size_t width = 0;
  while (text.length > 0 && (width = space_width(text.bytes, text.length > 1)) > 0)
    text = text_after(text, width);
  while (text.length > 0) {
    const char *last = text.bytes + text.length - 1;
    width = text.length > 1 && space_width(last - 1, true) == 2 ? 2 : space_width(last, false);
    if (width == 0)
      break;
    text.length -= width;
  }
  return text;
}

static bool read_boolean(const CellType *type, Text text, Value *value, Problem *problem) {
  static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "n", "y", "f", "t"};
  size_t count = type->is_inferred ? 2 : sizeof words / sizeof *words;
  for (size_t i = 0; i < count; i++) {
    if (text_equal_in_any_case(text, text_of(words[i]))) {
      *value = value_boolean(i % 2 == 1);
      return true;
    }
  }
  return problem_set(problem, PROBLEM_DATA, "%s is not a boolean", text_excerpt(text).string);
}

static bool read_trimmed(const CellType *type, Text text, char *room, Value *value,
                         Problem *problem) {
  switch (type->kind) {
  case CELL_BOOLEAN:
    return read_boolean(type, text, value, problem);
  case CELL_DATE:
    return cell_read_date(type, text, room, value, problem);
  case CELL_TIMESTAMP:
    return cell_read_timestamp(type, text, value, problem);
  default:
    return cell_read_number(type, text, value, problem);
  }
}

bool cell_read(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
               Problem *problem) {
  *value = value_text(text);
  if (type->kind == CELL_TEXT)
    return true;
  *value = value_null();
  Text trimmed = cell_trim(text);
  if (trimmed.length == 0 || read_trimmed(type, trimmed, room, value, problem))
    return true;
  if (!type->is_inferred || problem->code != PROBLEM_DATA)
    return false;
  return problem_set(
      problem, PROBLEM_DATA,
      "%s; the type \"%s\" was inferred from the first rows, so set another in types",
      problem->message, cell_kind_name(type->kind));
}
