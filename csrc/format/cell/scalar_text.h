/* What the text formats agree on: how numbers and booleans look, and what cannot be written. */
#ifndef WEIR_FORMAT_CELL_SCALAR_TEXT_H
#define WEIR_FORMAT_CELL_SCALAR_TEXT_H

#include <math.h>

#include "base/number.h"
#include "base/problem.h"
#include "base/utf8.h"
#include "batch/shape.h"

/*
 * Only between cell_write and an encoder: a number as the text that it is to have, with a point. It
 * is valid JSON, and shorter than NUMERAL_SIZE.
 */
enum { VALUE_NUMERAL = VALUE_OPAQUE + 1, NUMERAL_SIZE = 400 };

/* Writes a boolean or a finite number, and returns the length; 0 for any other value. */
static inline size_t scalar_format(const Value *value, char text[NUMBER_TEXT_SIZE]) {
  if (value->type == VALUE_INTEGER)
    return number_format_integer(value->as.integer, text);
  if (value->type == VALUE_FLOAT)
    return isfinite(value->as.real) ? number_format_float(value->as.real, text) : 0;
  if (value->type != VALUE_BOOLEAN)
    return 0;
  memcpy(text, value->as.boolean ? "true\0" : "false", sizeof "false");
  return value->as.boolean ? strlen("true") : strlen("false");
}

/* For a value that scalar_format does not write. */
static inline const char *scalar_describe(Value value) {
  return value.type != VALUE_FLOAT ? value_describe_type(value)
         : isnan(value.as.real)    ? "NaN"
                                   : "an infinite number";
}

/* For the same. Returns false. */
static inline bool scalar_refuse(Value value, const char *format, Problem *problem) {
  return problem_set(problem, PROBLEM_DATA, "%s cannot be written as %s", scalar_describe(value),
                     format);
}

static inline bool scalar_check_utf8(Text text, Problem *problem) {
  return utf8_valid_prefix(text.bytes, text.length) == text.length ||
         problem_set(problem, PROBLEM_DATA, "%s is not UTF-8", text_excerpt(text).string);
}

/* Whether it is missing, or a scalar that every text format can write. */
static inline bool scalar_is_writable(Value value) {
  if (value.type == VALUE_TEXT)
    return utf8_valid_prefix(value.as.bytes, value.length) == value.length;
  return value.type == VALUE_FLOAT ? isfinite(value.as.real) : value.type <= VALUE_INTEGER;
}

#endif
