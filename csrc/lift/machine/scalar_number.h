/* Lua's arithmetic and its math library on one lane. */
#ifndef WEIR_LIFT_MACHINE_SCALAR_NUMBER_H
#define WEIR_LIFT_MACHINE_SCALAR_NUMBER_H

#include <float.h>
#include <math.h>

#include "lift/machine/scalar.h"

static inline bool are_integers(Value a, Value b) {
  return a.type == VALUE_INTEGER && b.type == VALUE_INTEGER;
}

static inline double as_real(Value number) {
  return number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real;
}

static inline Value wrapped(uint64_t bits) {
  return value_integer((int64_t)bits);
}

/* The sign of a NaN shows in text, and depends on how Lua itself was compiled. */
static inline Value real_result(double real) {
  return isnan(real) ? lane_exit() : value_float(real);
}

static ALWAYS_INLINE bool become_numbers(Value *a, Value *b, Scope *scope) {
  if (__builtin_expect(value_is_number(*a) && value_is_number(*b), true))
    return true;
  if (scope->op->takes_text && a->type == VALUE_TEXT && scope_pay(scope, a->length))
    *a = text_to_number(value_as_text(*a));
  if (scope->op->takes_text && b->type == VALUE_TEXT && scope_pay(scope, b->length))
    *b = text_to_number(value_as_text(*b));
  return value_is_number(*a) && value_is_number(*b);
}

#define WRAPPING_OPERATION(name, operator)                                                         \
  SCALAR(name) {                                                                                   \
    if (!are_integers(a, b) && !become_numbers(&a, &b, scope))                                     \
      return lane_exit();                                                                          \
    return are_integers(a, b) ? wrapped((uint64_t)a.as.integer operator(uint64_t) b.as.integer)    \
                              : real_result(as_real(a) operator as_real(b));                       \
  }

WRAPPING_OPERATION(add, +)
WRAPPING_OPERATION(subtract, -)
WRAPPING_OPERATION(multiply, *)

SCALAR(divide) {
  return become_numbers(&a, &b, scope) ? real_result(as_real(a) / as_real(b)) : lane_exit();
}

SCALAR(power) {
  if (!become_numbers(&a, &b, scope))
    return lane_exit();
  return real_result(as_real(b) == 2 ? as_real(a) * as_real(a) : pow(as_real(a), as_real(b)));
}

/* A product with the divisor's reciprocal, rounded up, is exact for a dividend below that. */
static ALWAYS_INLINE bool divides_by_reciprocal(Value a, Value b, const Scope *scope) {
  return __builtin_expect(are_integers(a, b) && (uint64_t)a.as.integer < scope->op->reciprocal,
                          true);
}

static ALWAYS_INLINE uint64_t quotient_by_reciprocal(Value dividend, const Scope *scope) {
  return (uint64_t)((Uint128)(uint64_t)dividend.as.integer * (scope->op->reciprocal + 1) >> 64);
}

/* Rounds down. The divisor is not 0. */
static inline uint64_t quotient_of(int64_t dividend, int64_t divisor) {
  if (divisor == -1)
    return -(uint64_t)dividend;
  return (uint64_t)(dividend / divisor - ((dividend ^ divisor) < 0 && dividend % divisor != 0));
}

SCALAR(floor_divide) {
  if (divides_by_reciprocal(a, b, scope))
    return wrapped(quotient_by_reciprocal(a, scope));
  if (!are_integers(a, b) && !become_numbers(&a, &b, scope))
    return lane_exit();
  if (!are_integers(a, b))
    return real_result(floor(as_real(a) / as_real(b)));
  return b.as.integer == 0 ? lane_exit() : wrapped(quotient_of(a.as.integer, b.as.integer));
}

/* The C library may take a step for each bit of the quotient. */
static inline double real_remainder(double dividend, double divisor, Scope *scope) {
  if (fabs(dividend) > 0x1p64 * fabs(divisor))
    scope->fuel -= 2 * (int64_t)DBL_MAX_EXP;
  return fmod(dividend, divisor);
}

SCALAR(modulo) {
  if (divides_by_reciprocal(a, b, scope))
    return wrapped((uint64_t)a.as.integer -
                   quotient_by_reciprocal(a, scope) * (uint64_t)b.as.integer);
  if (!are_integers(a, b) && !become_numbers(&a, &b, scope))
    return lane_exit();
  if (!are_integers(a, b)) {
    double divisor = as_real(b), rest = real_remainder(as_real(a), divisor, scope);
    return real_result((rest > 0 && divisor < 0) || (rest < 0 && divisor > 0) ? rest + divisor
                                                                              : rest);
  }
  if (b.as.integer == 0)
    return lane_exit();
  uint64_t quotient = quotient_of(a.as.integer, b.as.integer);
  return wrapped((uint64_t)a.as.integer - quotient * (uint64_t)b.as.integer);
}

SCALAR(negate) {
  Value same = a;
  if (!become_numbers(&a, &same, scope))
    return lane_exit();
  return a.type == VALUE_INTEGER ? wrapped(-(uint64_t)a.as.integer) : real_result(-a.as.real);
}

static inline uint64_t shift_up(uint64_t bits, uint64_t by) {
  return by < 64 ? bits << by : -by < 64 ? bits >> -by : 0;
}

#define BIT_OPERATION(name, expression)                                                            \
  SCALAR(name) {                                                                                   \
    a = value_as_key(a);                                                                           \
    b = value_as_key(b);                                                                           \
    uint64_t x = (uint64_t)a.as.integer, y = (uint64_t)b.as.integer;                               \
    return are_integers(a, b) ? wrapped(expression) : lane_exit();                                 \
  }

BIT_OPERATION(bit_and, (x & y))
BIT_OPERATION(bit_or, x | y)
BIT_OPERATION(bit_xor, x ^ y)
BIT_OPERATION(shift_left, shift_up(x, y))
BIT_OPERATION(shift_right, shift_up(x, -y))

/* Whether two numbers are in this order, exactly. A NaN is in no order. */
static inline bool numbers_ascend(Value a, Value b, bool may_be_equal) {
  if (are_integers(a, b))
    return may_be_equal ? a.as.integer <= b.as.integer : a.as.integer < b.as.integer;
  double x = as_real(a), y = as_real(b);
  if (x == y && a.type != b.type && fabs(x) >= 0x1p53)
    return value_compare(a, b) < (int)may_be_equal;
  return may_be_equal ? x <= y : x < y;
}

/* Numeric `for` */

/* The first value, given the start, the limit and the step. */
SCALAR(for_start) {
  if (!value_is_number(a) || !value_is_number(b) || !value_is_number(c) || as_real(c) == 0 ||
      isnan(as_real(b)) || isnan(as_real(c)))
    return lane_exit();
  if (are_integers(a, c))
    return a;
  bool is_limit_exact = b.type == VALUE_FLOAT || fabs(as_real(b)) < 0x1p53;
  return is_limit_exact ? real_result(as_real(a)) : lane_exit();
}

/* The next value. Lua's loops end where this one would wrap. */
SCALAR(for_step) {
  int64_t next = 0;
  if (!are_integers(a, b))
    return real_result(as_real(a) + as_real(b));
  return __builtin_add_overflow(a.as.integer, b.as.integer, &next) ? lane_exit()
                                                                   : value_integer(next);
}

/* Whether a value has not passed the limit, in the direction of the step. */
SCALAR(is_within) {
  return value_boolean(as_real(c) > 0 ? numbers_ascend(a, b, true) : numbers_ascend(b, a, true));
}

/* The math library */

#define ROUNDING_OPERATION(name, function)                                                         \
  SCALAR(name) {                                                                                   \
    if (a.type != VALUE_FLOAT)                                                                     \
      return a.type == VALUE_INTEGER ? a : lane_exit();                                            \
    return value_as_key(real_result(function(a.as.real)));                                         \
  }

ROUNDING_OPERATION(floor, floor)
ROUNDING_OPERATION(ceil, ceil)
ROUNDING_OPERATION(whole, trunc)

SCALAR(fraction) {
  if (!value_is_number(a))
    return lane_exit();
  double real = as_real(a);
  return real_result(real == trunc(real) ? 0 : real - trunc(real));
}

SCALAR(abs) {
  if (a.type == VALUE_INTEGER)
    return a.as.integer < 0 ? wrapped(-(uint64_t)a.as.integer) : a;
  return a.type == VALUE_FLOAT ? real_result(fabs(a.as.real)) : lane_exit();
}

SCALAR(min) {
  return !value_is_number(a) || !value_is_number(b) ? lane_exit()
         : numbers_ascend(b, a, false)              ? b
                                                    : a;
}

SCALAR(max) {
  return !value_is_number(a) || !value_is_number(b) ? lane_exit()
         : numbers_ascend(a, b, false)              ? b
                                                    : a;
}

SCALAR(fmod) {
  if (!value_is_number(a) || !value_is_number(b) || (are_integers(a, b) && b.as.integer == 0))
    return lane_exit();
  if (are_integers(a, b))
    return value_integer(b.as.integer == -1 ? 0 : a.as.integer % b.as.integer);
  return real_result(real_remainder(as_real(a), as_real(b), scope));
}

/* `data` points to a RealFunction. */
SCALAR(real) {
  const RealFunction *function = scope->op->data;
  return value_is_number(a) ? real_result((*function)(as_real(a))) : lane_exit();
}

SCALAR(log) {
  if (!value_is_number(a) || !(value_is_number(b) || b.type == VALUE_NIL))
    return lane_exit();
  double x = as_real(a);
  if (b.type == VALUE_NIL)
    return real_result(log(x));
  return real_result(as_real(b) == 2    ? log2(x)
                     : as_real(b) == 10 ? log10(x)
                                        : log(x) / log(as_real(b)));
}

SCALAR(atan) {
  if (!value_is_number(a) || !(value_is_number(b) || b.type == VALUE_NIL))
    return lane_exit();
  return real_result(atan2(as_real(a), b.type == VALUE_NIL ? 1 : as_real(b)));
}

SCALAR(to_integer) {
  Value whole = value_as_key(a);
  return !value_is_number(a) ? lane_exit() : whole.type == VALUE_INTEGER ? whole : value_nil();
}

SCALAR(number_type) {
  return !value_is_number(a) ? value_nil()
                             : value_text(text_of(a.type == VALUE_FLOAT ? "float" : "integer"));
}

#endif
