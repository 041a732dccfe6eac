/* Decimals of up to 38 digits, as a count of the units of the last. */
#ifndef WEIR_FORMAT_COLUMNAR_WIDE_DECIMAL_H
#define WEIR_FORMAT_COLUMNAR_WIDE_DECIMAL_H

#include "base/text.h"

enum { WIDE_DECIMAL_MAX_SCALE = 76, WIDE_DECIMAL_TEXT_SIZE = WIDE_DECIMAL_MAX_SCALE + 4 };

/* Writes all its decimals, and returns the length. */
size_t wide_decimal_format(Int128 units, int scale, char text[WIDE_DECIMAL_TEXT_SIZE]);

/* Reads a sign, digits, a point and an exponent. False unless it has just that value. */
bool wide_decimal_parse(Text text, int scale, Int128 *units);

/* False unless the float's shortest spelling is this very number. */
bool wide_decimal_to_float(Int128 units, int scale, double *real);
bool wide_decimal_from_float(double real, int scale, Int128 *units);

/* Whether it has at most so many digits. */
bool wide_decimal_fits(Int128 units, int digits);

#endif
