/* Lua's string operators and library on one lane, in the C locale. */
#ifndef WEIR_LIFT_MACHINE_SCALAR_TEXT_H
#define WEIR_LIFT_MACHINE_SCALAR_TEXT_H

#include "lift/machine/scalar.h"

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
    return scope_pay(scope, a.length) ? text_to_number(value_as_text(a)) : lane_exit();
  return value_is_number(a) ? a : value_nil();
}

SCALAR(to_string) {
  if (a.type == VALUE_NIL || a.type == VALUE_BOOLEAN)
    return value_text(text_of(a.type == VALUE_NIL ? "nil" : a.as.boolean ? "true" : "false"));
  return value_to_text(a, scope);
}

SCALAR(sub) {
  int64_t first = 0, last = 0;
  if (a.type != VALUE_TEXT || b.type == VALUE_NIL || !integer_or(b, 0, &first) ||
      !integer_or(c, -1, &last))
    return lane_exit();
  first = place_in(a, first);
  last = place_in(a, last);
  first = first < 1 ? 1 : first;
  last = last > a.length ? a.length : last;
  return value_text(first > last ? (Text){a.as.bytes, 0}
                                 : (Text){a.as.bytes + first - 1, (size_t)(last - first + 1)});
}

/* Changes the 26 letters from `first` on, eight bytes at a time. */
static inline Value change_case(Value text, unsigned char first, Scope *scope) {
  const uint64_t ones = UINT64_MAX / 0xFF, tops = ones * 0x80;
  char *bytes = text.type == VALUE_TEXT ? scope_alloc(scope, text.length) : NULL;
  if (bytes == NULL)
    return lane_exit();
  uint32_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.length; at += sizeof word) {
    memcpy(&word, text.as.bytes + at, sizeof word);
    uint64_t from_first = (word & ~tops) + ones * (0x80U - first),
             past_last = from_first - ones * 26;
    word ^= (from_first & ~past_last & ~word & tops) >> 2;
    memcpy(bytes + at, &word, sizeof word);
  }
  for (; at < text.length; at++) {
    char byte = text.as.bytes[at];
    bytes[at] = (char)((unsigned char)(byte - first) < 26 ? byte ^ 0x20 : byte);
  }
  return value_text((Text){bytes, text.length});
}

SCALAR(upper) {
  return change_case(a, 'a', scope);
}

SCALAR(lower) {
  return change_case(a, 'A', scope);
}

/* Nil outside the text, where Lua gives no result. */
SCALAR(byte) {
  int64_t place = 0;
  if (a.type != VALUE_TEXT || !integer_or(b, 1, &place))
    return lane_exit();
  place = place_in(a, place);
  return place < 1 || place > a.length ? value_nil()
                                       : value_integer((unsigned char)a.as.bytes[place - 1]);
}

#endif
