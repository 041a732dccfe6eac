/* Operations that build text, or go over all of it. */
#include "base/utf8.h"
#include "lift/machine/scalar_text.h"

/* (values...) */
Value evaluate_concat(const Value *in, Scope *scope) {
  return text_join(in, scope->op->count, (Text){0}, scope);
}

/* string.rep(text, count, separator) */
Value evaluate_repeat(const Value *in, Scope *scope) {
  Value text = in[0], separator = in[2].type == VALUE_NIL ? value_text(text_of("")) : in[2];
  int64_t count = 0;
  if (text.type != VALUE_TEXT || separator.type != VALUE_TEXT || in[1].type == VALUE_NIL ||
      !integer_or(in[1], 0, &count) || count > SCOPE_MOST_BYTES)
    return lane_exit();
  if (count <= 0)
    return value_text(text_of(""));
  size_t period = (size_t)text.length + separator.length;
  char *bytes = scope_pay(scope, (size_t)count) ? scope_alloc(scope, period * (size_t)count) : NULL;
  if (bytes == NULL)
    return lane_exit();
  for (size_t i = 0; period > 0 && i < (size_t)count; i++) {
    memcpy(bytes + i * period, text.as.bytes, text.length);
    memcpy(bytes + i * period + text.length, separator.as.bytes, separator.length);
  }
  return value_text((Text){bytes, period * (size_t)count - separator.length});
}

Value evaluate_reverse(const Value *in, Scope *scope) {
  uint32_t length = in->length;
  char *bytes = in->type == VALUE_TEXT ? scope_alloc(scope, length) : NULL;
  if (bytes == NULL)
    return lane_exit();
  for (uint32_t i = 0; i < length; i++)
    bytes[i] = in->as.bytes[length - 1 - i];
  return value_text((Text){bytes, length});
}

/* string.byte(text, first, last), as a pack. */
Value evaluate_bytes(const Value *in, Scope *scope) {
  enum { MOST_RESULTS = 10000 }; /* far below what Lua's stack takes */
  Value first = in[1].type == VALUE_NIL ? value_integer(1) : in[1];
  Value part = scalar_sub(in[0], first, in[2].type == VALUE_NIL ? first : in[2], scope);
  Value *codes = part.type == VALUE_TEXT && part.length <= MOST_RESULTS
                     ? scope_alloc(scope, part.length * sizeof *codes)
                     : NULL;
  if (codes == NULL)
    return lane_exit();
  for (uint32_t i = 0; i < part.length; i++)
    codes[i] = value_integer((unsigned char)part.as.bytes[i]);
  return value_array(codes, part.length, false);
}

/* string.char, of a pack. */
Value evaluate_characters(const Value *in, Scope *scope) {
  char *bytes = scope_alloc(scope, in->length);
  for (uint32_t i = 0; bytes != NULL && i < in->length; i++) {
    int64_t code = 0;
    if (!integer_or(in->as.items[i], -1, &code) || (uint64_t)code > UINT8_MAX)
      return lane_exit();
    bytes[i] = (char)code;
  }
  return bytes == NULL ? lane_exit() : value_text((Text){bytes, in->length});
}

/* utf8.len(text), if the text is valid. */
Value evaluate_utf8_length(const Value *in, Scope *scope) {
  if (in->type != VALUE_TEXT || !scope_pay(scope, in->length) ||
      utf8_valid_prefix(in->as.bytes, in->length) < in->length)
    return lane_exit();
  int64_t count = 0;
  for (uint32_t i = 0; i < in->length; i++)
    count += (in->as.bytes[i] & 0xC0) != 0x80;
  return value_integer(count);
}

static int64_t digit_value(char byte) {
  unsigned letter = (unsigned)(byte | 0x20) - 'a';
  return is_digit(byte) ? byte - '0' : letter < 26 ? (int64_t)letter + 10 : INT64_MAX;
}

/* tonumber(text, base) */
Value evaluate_parse_in_base(const Value *in, Scope *scope) {
  int64_t base = 0;
  if (in[1].type == VALUE_NIL)
    return scalar_to_number(in[0], in[0], in[0], scope);
  if (in->type != VALUE_TEXT || !integer_or(in[1], 0, &base) || base < 2 || base > 36 ||
      !scope_pay(scope, in->length))
    return lane_exit();
  Text digits = without_spaces(value_as_text(*in));
  bool is_negative = text_take_prefix(&digits, text_of("-"));
  if (!is_negative)
    text_take_prefix(&digits, text_of("+"));
  uint64_t magnitude = 0;
  for (size_t i = 0; i < digits.length; i++) {
    if (digit_value(digits.bytes[i]) >= base)
      return value_nil();
    magnitude = magnitude * (uint64_t)base + (uint64_t)digit_value(digits.bytes[i]);
  }
  return digits.length == 0 ? value_nil()
                            : value_integer((int64_t)(is_negative ? -magnitude : magnitude));
}
