#include "format/postgres/write.h"

#include "batch/compare.h"
#include "format/cell/scalar_text.h"
#include "format/cell/write.h"
#include "format/columnar/write.h"
#include "format/json/encoder.h"

void postgres_escape(Buffer *out, size_t start, const char spellings[256]) {
  size_t count = 0;
  for (size_t at = start; at < out->length; at++)
    count += spellings[(unsigned char)out->bytes[at]] != 0;
  if (count == 0 || buffer_reserve(out, count) == NULL)
    return;
  const char *from = out->bytes + out->length;
  out->length += count;
  for (char *to = out->bytes + out->length; to != from;) {
    char byte = *--from, spelling = spellings[(unsigned char)byte];
    *--to = byte;
    if (spelling != 0) {
      *to = spelling;
      *--to = '\\';
    }
  }
}

static bool append(Buffer *out, Text text, Problem *problem) {
  return buffer_append(out, text.bytes, text.length) || problem_no_memory(problem);
}

static bool write_bytes(Text bytes, Buffer *out, Problem *problem) {
  char *end = append(out, text_of("\\x"), problem) ? buffer_reserve(out, 2 * bytes.length) : NULL;
  if (end == NULL)
    return problem_no_memory(problem);
  for (size_t i = 0; i < bytes.length; i++) {
    *end++ = "0123456789abcdef"[(unsigned char)bytes.bytes[i] >> 4];
    *end++ = "0123456789abcdef"[bytes.bytes[i] & 0xF];
  }
  out->length += 2 * bytes.length;
  return true;
}

static bool write_text(Text text, Buffer *out, Problem *problem) {
  bool has_nul = text.length > 0 && memchr(text.bytes, '\0', text.length) != NULL;
  if (!has_nul && utf8_valid_prefix(text.bytes, text.length) == text.length)
    return append(out, text, problem);
  return problem_set(problem, PROBLEM_DATA,
                     "%s %s, so it takes a bytea, which is the type \"blob\"",
                     text_excerpt(text).string, has_nul ? "has a NUL byte" : "is not UTF-8");
}

static bool write_number(const PostgresTarget *target, Value value, Buffer *out, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  if (value.type == VALUE_FLOAT && !isfinite(value.as.real)) {
    const char *infinity = value.as.real < 0 ? "-Infinity" : "Infinity";
    return append(out, text_of(isnan(value.as.real) ? "NaN" : infinity), problem);
  }
  value = target->kind == COLUMN_INTEGER ? value_as_key(value) : value;
  return append(out, (Text){text, scalar_format(&value, text)}, problem);
}

static bool fits(const PostgresTarget *target, Value value) {
  bool is_text = value.type == VALUE_TEXT, takes_others = !target->is_inferred;
  switch (target->kind) {
  case COLUMN_JSON:
    return takes_others || !is_text;
  case COLUMN_BINARY:
    return is_text;
  case COLUMN_INTEGER:
    return value_as_key(value).type == VALUE_INTEGER ||
           (takes_others && (is_text || value.type == VALUE_NUMERAL));
  case COLUMN_FLOAT:
    if (value.type == VALUE_INTEGER)
      return value_equal(value, value_float((double)value.as.integer));
    return value.type == VALUE_FLOAT || (takes_others && !value_is_table(value));
  default:
    return !value_is_table(value) &&
           (takes_others || (target->kind == COLUMN_TEXT ? is_text : value.type == VALUE_BOOLEAN));
  }
}

static bool refuse(const PostgresTarget *target, Value value, Problem *problem) {
  char text[NUMBER_TEXT_SIZE + 1] = "";
  text[scalar_format(&value, text)] = '\0';
  const Excerpt excerpt = text_excerpt(value.type == VALUE_TEXT ? value_as_text(value) : (Text){0});
  const char *shown = value.type == VALUE_TEXT ? excerpt.string : text;
  return problem_set(
      problem, PROBLEM_DATA, "%s does not fit among %s%s",
      *shown != '\0' ? shown : scalar_describe(value),
      target->kind == COLUMN_JSON ? "tables" : column_describe(&(ColumnType){.kind = target->kind}),
      value_is_table(value) ? "; use flatten or weir.to_json"
      : target->is_inferred ? ", as the column's first value was; give its type in `types`"
                            : "");
}

/* The server would round it. */
static bool is_too_fine(const PostgresTarget *target, Value value) {
  return target->kind == COLUMN_TIMESTAMP && target->cell.counts_nano &&
         value.type == VALUE_INTEGER && value.as.integer % 1000 != 0;
}

static bool write_element(const PostgresTarget *target, Value value, Buffer *out, bool *is_null,
                          Arena *arena, Problem *problem) {
  if (target->has_cell && is_too_fine(target, value))
    return problem_set(
        problem, PROBLEM_DATA,
        "PostgreSQL has no time finer than a microsecond; store it as an \"integer\"");
  if (target->has_cell && !cell_write(&target->cell, &value, arena, problem))
    return false;
  *is_null = value_is_missing(value) ||
             (value.type == VALUE_TEXT && value.length == 0 && !target->keeps_empty);
  if (*is_null)
    return true;
  if (target->needs_text && value_is_number(value))
    return problem_set(problem, PROBLEM_DATA,
                       "a number has no unit; give text, such as \"14:30:00\" or \"1500 ms\"");
  if (!fits(target, value))
    return refuse(target, value, problem);
  if (value.type == VALUE_TEXT || value.type == VALUE_NUMERAL)
    return (target->kind == COLUMN_BINARY ? write_bytes : write_text)(value_as_text(value), out,
                                                                      problem);
  return target->kind == COLUMN_JSON ? json_encode(value, false, out, problem)
                                     : write_number(target, value, out, problem);
}

/* In an array of JSON, an inner array is an element and no further dimension. */
static bool write_array(const PostgresTarget *target, Value array, Buffer *out, Arena *arena,
                        Problem *problem) {
  static const char spellings[256] = {['"'] = '"', ['\\'] = '\\'};
  buffer_append_byte(out, '{');
  for (uint32_t i = 0; i < array.length; i++) {
    Value item = array.as.items[i];
    bool is_null = false;
    buffer_append(out, ",", i > 0);
    if (item.type == VALUE_ARRAY && target->kind != COLUMN_JSON) {
      if (!write_array(target, item, out, arena, problem))
        return false;
      continue;
    }
    if (!append(out, text_of("\""), problem))
      return false;
    size_t start = out->length;
    if (!write_element(target, item, out, &is_null, arena, problem))
      return false;
    postgres_escape(out, start, spellings);
    out->length -= is_null;
    append(out, text_of(is_null ? "NULL" : "\""), problem);
  }
  return append(out, text_of("}"), problem);
}

bool postgres_write(const PostgresTarget *target, Value value, Buffer *out, bool *is_null,
                    Arena *arena, Problem *problem) {
  static const PostgresTarget literal = {.kind = COLUMN_TEXT};
  *is_null = false;
  if (!target->is_array || value_is_missing(value) || value.type == VALUE_TEXT)
    return write_element(target->is_array ? &literal : target, value, out, is_null, arena, problem);
  if (value.type != VALUE_ARRAY && !value_is_empty_table(value))
    return problem_set(problem, PROBLEM_DATA, "%s is not an array", value_describe_type(value));
  return write_array(target, value.type == VALUE_ARRAY ? value : value_array(NULL, 0, true), out,
                     arena, problem);
}
