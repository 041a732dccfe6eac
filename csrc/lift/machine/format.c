/* Numbers, text and times under a format, and weir's own functions of them. */
#include "lift/machine/format.h"

#include <math.h>
#include <stdio.h>

#include "base/decimal.h"
#include "format/cell/functions.h"
#include "lift/machine/scalar_number.h"
#include "lift/machine/scalar_text.h"

static int read_two_digits(Text *rest) {
  int number = 0;
  for (int i = 0; i < 2 && rest->length > 0 && is_digit(rest->bytes[0]); i++) {
    number = 10 * number + rest->bytes[0] - '0';
    *rest = text_after(*rest, 1);
  }
  return number;
}

bool directive_read(Text *rest, Directive *directive) {
  *directive = (Directive){.precision = NO_PRECISION};
  size_t count = 0;
  for (; count < rest->length && is_one_of(rest->bytes[count], "-+ #0"); count++) {
    if (count + 1 == sizeof directive->flags)
      return false;
    directive->flags[count] = rest->bytes[count];
  }
  *rest = text_after(*rest, count);
  directive->width = read_two_digits(rest);
  if (text_take_prefix(rest, text_of(".")))
    directive->precision = read_two_digits(rest);
  if (rest->length == 0)
    return false;
  char conversion = directive->conversion = rest->bytes[0];
  *rest = text_after(*rest, 1);
  const char *allowed = is_one_of(conversion, "di")      ? "-+ 0"
                        : is_one_of(conversion, "oxX")   ? "-#0"
                        : is_one_of(conversion, "eEfgG") ? "-+ #0"
                        : conversion == 's'              ? "-"
                                                         : NULL;
  return allowed != NULL && strspn(directive->flags, allowed) == count;
}

static Value format_text(Value value, const Directive *directive, Scope *scope) {
  Value text = scalar_to_string(value, value, value, scope);
  if (text.type != VALUE_TEXT || !scope_pay(scope, text.length) ||
      (text.length > 0 && memchr(text.as.bytes, 0, text.length) != NULL))
    return lane_exit();
  if (directive->precision != NO_PRECISION && text.length > (uint32_t)directive->precision)
    text.length = (uint32_t)directive->precision;
  size_t width = (size_t)directive->width;
  if (text.length >= width)
    return text;
  char *bytes = scope_alloc(scope, width);
  if (bytes == NULL)
    return lane_exit();
  memset(bytes, ' ', width);
  memcpy(bytes + (directive->flags[0] == '-' ? 0 : width - text.length), text.as.bytes,
         text.length);
  return value_text((Text){bytes, width});
}

/* Writes `magnitude` over ten to the `decimals`, padded on the left. */
static Value format_decimal(uint64_t magnitude, int decimals, bool is_negative,
                            const Directive *directive, Scope *scope) {
  char text[128], *end = text + sizeof text, *start = end;
  for (int written = 0; magnitude > 0 || written <= decimals; written++, magnitude /= 10) {
    if (written == decimals && decimals > 0)
      *--start = '.';
    *--start = (char)('0' + magnitude % 10);
  }
  while (directive->flags[0] == '0' && end - start + is_negative < directive->width)
    *--start = '0';
  if (is_negative)
    *--start = '-';
  while (end - start < directive->width)
    *--start = ' ';
  return text_copy(start, (size_t)(end - start), scope);
}

static Value format_by_printf(Value number, const Directive *directive, Scope *scope) {
  char format[16], text[512]; /* for the greatest float, with two digits of precision to ask for */
  bool is_integer = number.type == VALUE_INTEGER;
  (void)sprintf(format, "%%%s*.*%s%c", directive->flags, is_integer ? "ll" : "",
                directive->conversion);
  int length = is_integer ? snprintf(text, sizeof text, format, directive->width,
                                     directive->precision, (long long)number.as.integer)
                          : snprintf(text, sizeof text, format, directive->width,
                                     directive->precision, number.as.real);
  return length < 0 || (size_t)length >= sizeof text ? lane_exit()
                                                     : text_copy(text, (size_t)length, scope);
}

Value evaluate_format(const Value *in, Scope *scope) {
  const Directive *directive = scope->op->data;
  char conversion = directive->conversion;
  if (conversion == 's')
    return format_text(*in, directive, scope);
  if (!value_is_number(*in))
    return lane_exit();
  bool is_plain = directive->flags[directive->flags[0] == '0'] == '\0';
  uint64_t magnitude = 0;
  if (is_one_of(conversion, "eEfgG")) {
    double real = as_real(*in);
    int decimals = directive->precision == NO_PRECISION ? 6 : directive->precision;
    return is_plain && conversion == 'f' && decimal_scale_exactly(real, decimals, &magnitude)
               ? format_decimal(magnitude, decimals, signbit(real) != 0, directive, scope)
               : format_by_printf(value_float(real), directive, scope);
  }
  Value whole = value_as_key(*in);
  if (whole.type != VALUE_INTEGER)
    return lane_exit();
  magnitude = whole.as.integer < 0 ? -(uint64_t)whole.as.integer : (uint64_t)whole.as.integer;
  return is_plain && conversion == 'd' && directive->precision == NO_PRECISION
             ? format_decimal(magnitude, 0, whole.as.integer < 0, directive, scope)
             : format_by_printf(whole, directive, scope);
}

static size_t length_of_text(Value value) {
  return value.type == VALUE_TEXT ? value.length : 0;
}

Value evaluate_format_time(const Value *in, Scope *scope) {
  Problem unused;
  Buffer text = {.capacity = function_format_time_room(in)};
  if (!scope_pay(scope, length_of_text(in[1])) ||
      (text.bytes = scope_alloc(scope, text.capacity)) == NULL)
    return lane_exit();
  bool is_made = function_format_time(in, &text, &unused);
  arena_trim(scope->arena, text.bytes, text.length);
  return is_made ? value_text(buffer_text(&text)) : lane_exit();
}

/* Only its first result. */
Value evaluate_parse_time(const Value *in, Scope *scope) {
  Problem unused;
  Value time;
  return scope_pay(scope, length_of_text(in[0]) + length_of_text(in[1])) &&
                 function_parse_time(in, &time, &unused)
             ? time
             : lane_exit();
}

Value evaluate_truncate_time(const Value *in, Scope *scope) {
  (void)scope;
  Problem unused;
  Value time;
  return function_truncate_time(in, &time, &unused) ? time : lane_exit();
}

Value evaluate_round(const Value *in, Scope *scope) {
  (void)scope;
  Problem unused;
  Value rounded;
  return function_round(in, &rounded, &unused) ? rounded : lane_exit();
}
