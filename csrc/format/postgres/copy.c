#include "format/postgres/copy.h"

#include "base/number.h"
#include "format/encoder.h"

bool copy_suits_row(const Copy *copy) {
  for (uint32_t i = 0; i < copy->width; i++) {
    const CopyColumn *column = &copy->columns[i];
    if (copy->row[i].type == VALUE_NIL ? column->has_default && !copy->is_staged
                                       : column->is_undecided && copy->row[i].type != VALUE_NULL)
      return false;
  }
  return true;
}

static void write_marks(Copy *copy) {
  char text[NUMBER_TEXT_SIZE];
  buffer_append(&copy->lines, text, number_format_integer(copy->count, text));
  buffer_append_byte(&copy->lines, '\t');
  for (uint32_t i = 0; i < copy->width; i++) {
    copy->columns[i].was_absent |= copy->row[i].type == VALUE_NIL;
    buffer_append_byte(&copy->lines, copy->row[i].type == VALUE_NIL ? 'n' : 'y');
  }
  buffer_append_byte(&copy->lines, '\t');
}

static bool write_cell(Copy *copy, const CopyColumn *column, Value value, Problem *problem) {
  static const char spellings[256] = {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
  size_t start = copy->lines.length;
  bool is_null = false;
  if (!postgres_write(&column->target, value, &copy->lines, &is_null, &copy->scratch, problem))
    return false;
  if (is_null)
    buffer_append(&copy->lines, "\\N", 2);
  else if (column->target.has_cell || !value_is_number(value))
    postgres_escape(&copy->lines, start, spellings);
  return !(is_null && column->is_key) ||
         problem_set(problem, PROBLEM_DATA, "the key is missing or null");
}

bool copy_write_row(Copy *copy, Problem *problem) {
  size_t start = copy->lines.length;
  bool is_written = true;
  arena_reset(&copy->scratch);
  if (copy->is_staged)
    write_marks(copy);
  for (uint32_t i = 0; is_written && i < copy->width; i++) {
    is_written = write_cell(copy, &copy->columns[i], copy->row[i], problem) ||
                 shape_blame_column(value_text(copy->columns[i].name), problem);
    buffer_append_byte(&copy->lines, i + 1 < copy->width ? '\t' : '\n');
  }
  is_written = encoder_keep_item(is_written, &copy->lines, start, problem);
  copy->count += is_written;
  return is_written;
}

void copy_free(Copy *copy) {
  buffer_free(&copy->lines);
  arena_free(&copy->scratch);
}
