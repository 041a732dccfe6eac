#include "relation/untyped.h"

#include <inttypes.h>
#include <stdio.h>

static bool skip_either(Text *rest, char one, char other) {
  if (rest->length == 0 || (*rest->bytes != one && *rest->bytes != other))
    return false;
  *rest = text_after(*rest, 1);
  return true;
}

static size_t skip_digits(Text *rest) {
  size_t count = 0;
  while (count < rest->length && is_digit(rest->bytes[count]))
    count++;
  *rest = text_after(*rest, count);
  return count;
}

static void skip_blanks(Text *rest) {
  while (skip_either(rest, ' ', '\t'))
    ;
}

/* As people write them: " 12 ", "-.5", "12,50", "1,234.50", "3e8". */
static bool looks_like_number(Text rest) {
  skip_blanks(&rest);
  skip_either(&rest, '-', '+');
  size_t digits = skip_digits(&rest);
  for (size_t group = 3; group == 3 && skip_either(&rest, '.', ','); digits += group)
    group = skip_digits(&rest);
  if (digits > 0 && skip_either(&rest, 'e', 'E')) {
    skip_either(&rest, '-', '+');
    digits = skip_digits(&rest);
  }
  skip_blanks(&rest);
  return digits > 0 && rest.length == 0;
}

void untyped_count(Untyped *seen, Key key, Selection selection) {
  for (uint32_t i = 0; key.untyped && i < selection.count; i++) {
    Value cell = key.cells[selection.lanes[i]];
    if (cell.type == VALUE_TEXT && cell.length > 0) {
      seen->filled++;
      seen->numbers += looks_like_number(value_as_text(cell));
    }
  }
}

bool untyped_check(Untyped seen, Value field, Problem *problem) {
  if (!untyped_is_numeric(seen))
    return true;
  Excerpt name;
  if (field.type == VALUE_TEXT)
    name = text_excerpt(value_as_text(field));
  else
    (void)snprintf(name.string, sizeof name.string, "%" PRId64, field.as.integer);
  return problem_set(problem, PROBLEM_USAGE,
                     "column %s looks like numbers but is text, where \"9\" comes after \"10\"; "
                     "name it in `types`, as \"integer\", \"number\" or \"text\"",
                     name.string);
}
