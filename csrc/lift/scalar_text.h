/* Lua's string operators and library on one lane, in the C locale. See lift/scalar.h. */
#ifndef WEIR_LIFT_SCALAR_TEXT_H
#define WEIR_LIFT_SCALAR_TEXT_H

#include "batch/compare.h"
#include "lift/scalar.h"

/* Where OP_FIND looks, as its `constant`. */
enum { ANCHOR_START = 1, ANCHOR_END = 2 };

static inline bool is_lua_space(char byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline Text without_spaces(Text text) {
  while (text.length > 0 && is_lua_space(text.bytes[0]))
    text = text_after(text, 1);
  while (text.length > 0 && is_lua_space(text.bytes[text.length - 1]))
    text.length--;
  return text;
}

SCALAR(to_number) {
  if (a.type == VALUE_TEXT)
    return text_to_number(value_as_text(a));
  return value_is_number(a) ? a : value_nil();
}

SCALAR(to_string) {
  if (a.type == VALUE_NIL || a.type == VALUE_BOOLEAN)
    return value_text(text_of(a.type == VALUE_NIL ? "nil" : a.as.boolean ? "true" : "false"));
  return value_to_text(a, scope->arena);
}

SCALAR(format) {
  return number_to_format(a, scope->op->data, scope->arena);
}

SCALAR(concat) {
  enum { LONGEST = 1 << 16 }; /* a whole batch of results is held at once */
  if (a.type != VALUE_TEXT && scope->op->takes_text)
    a = value_to_text(a, scope->arena);
  if (b.type != VALUE_TEXT && scope->op->takes_text)
    b = value_to_text(b, scope->arena);
  size_t length = (size_t)a.length + b.length;
  bool are_texts = a.type == VALUE_TEXT && b.type == VALUE_TEXT;
  char *bytes = are_texts && length <= LONGEST ? arena_alloc(scope->arena, length) : NULL;
  if (bytes == NULL)
    return lane_exit();
  memcpy(bytes, a.as.bytes, a.length);
  memcpy(bytes + a.length, b.as.bytes, b.length);
  return value_text((Text){bytes, length});
}

SCALAR(length) {
  size_t length = a.length;
  bool has_one = a.type == VALUE_RECORD
                     ? record_is_array(a.as.record, &length) && length == a.as.record->shape->count
                     : a.type == VALUE_TEXT || a.type == VALUE_ARRAY;
  for (size_t i = 0; a.type == VALUE_RECORD && has_one && i < length; i++)
    has_one = a.as.record->cells[i].type != VALUE_NIL;
  return has_one ? value_integer((int64_t)length) : lane_exit();
}

/* A position from 1, where a negative one counts from the end. */
static inline int64_t place_in(Value text, int64_t position) {
  return position >= 0                      ? position
         : position < -(int64_t)text.length ? 0
                                            : text.length + position + 1;
}

SCALAR(sub) {
  b = value_as_key(b);
  c = c.type == VALUE_NIL ? value_integer(-1) : value_as_key(c);
  if (a.type != VALUE_TEXT || b.type != VALUE_INTEGER || c.type != VALUE_INTEGER)
    return lane_exit();
  int64_t first = place_in(a, b.as.integer), last = place_in(a, c.as.integer);
  first = first < 1 ? 1 : first;
  last = last > a.length ? a.length : last;
  return value_text(first > last ? (Text){a.as.bytes, 0}
                                 : (Text){a.as.bytes + first - 1, (size_t)(last - first + 1)});
}

static inline Value change_case(Value text, char first, Arena *arena) {
  char *bytes = text.type == VALUE_TEXT ? arena_alloc(arena, text.length) : NULL;
  if (bytes == NULL)
    return lane_exit();
  for (uint32_t i = 0; i < text.length; i++) {
    char byte = text.as.bytes[i];
    bytes[i] = (char)((unsigned char)(byte - first) < 26 ? byte ^ 0x20 : byte);
  }
  return value_text((Text){bytes, text.length});
}

SCALAR(upper) {
  return change_case(a, 'a', scope->arena);
}

SCALAR(lower) {
  return change_case(a, 'A', scope->arena);
}

SCALAR(trim) {
  return a.type == VALUE_TEXT ? value_text(without_spaces(value_as_text(a))) : lane_exit();
}

/* Outside the text there is no result at all, which a column cannot say. */
SCALAR(byte) {
  b = b.type == VALUE_NIL ? value_integer(1) : value_as_key(b);
  int64_t place = a.type == VALUE_TEXT && b.type == VALUE_INTEGER ? place_in(a, b.as.integer) : 0;
  return place < 1 || place > a.length ? lane_exit()
                                       : value_integer((unsigned char)a.as.bytes[place - 1]);
}

/* Where the text b starts in a, or nil. */
SCALAR(find) {
  if (a.type != VALUE_TEXT || b.type != VALUE_TEXT)
    return lane_exit();
  int64_t anchors = scope->op->constant.as.integer, spare = (int64_t)a.length - b.length;
  int64_t last = (anchors & ANCHOR_START) != 0 && spare > 0 ? 0 : spare;
  for (int64_t at = (anchors & ANCHOR_END) != 0 && spare > 0 ? spare : 0; at <= last; at++) {
    if (b.length == 0 ||
        (a.as.bytes[at] == b.as.bytes[0] && memcmp(a.as.bytes + at, b.as.bytes, b.length) == 0))
      return value_integer(at + 1);
  }
  return value_nil();
}

/* These two take what OP_FIND gave, and what it looked for. */
SCALAR(found_end) {
  return a.type == VALUE_INTEGER ? value_integer(a.as.integer + b.length - 1) : value_nil();
}

SCALAR(found_text) {
  return a.type == VALUE_INTEGER ? b : value_nil();
}

#endif
