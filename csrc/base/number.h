/* Numbers as text and back: exact, and the same in every locale. */
#ifndef WEIR_BASE_NUMBER_H
#define WEIR_BASE_NUMBER_H

#include <stdint.h>

#include "base/text.h"

typedef enum NumberStatus {
  NUMBER_OK,
  NUMBER_MALFORMED,
  NUMBER_OUT_OF_RANGE,
  NUMBER_TOO_FINE, /* only of base/decimal.h */
} NumberStatus;

/* Room for the text of any number. The formatters may write to all of it. */
enum { NUMBER_TEXT_SIZE = 40 };

/* Reads an optional sign and decimal digits, and nothing else. */
NumberStatus number_parse_integer(Text text, int64_t *integer);

/*
 * Reads an optional sign, decimal digits with an optional point (`.5` and `5.` too) and an
 * optional exponent, and nothing else. Rounds correctly; a result that is not finite is out of
 * range.
 */
NumberStatus number_parse_float(Text text, double *real);

/* The formatters return the length, and add no NUL. */
size_t number_format_integer(int64_t integer, char text[NUMBER_TEXT_SIZE]);

/*
 * The shortest text that reads back as this finite float, with a point, or with an exponent under
 * 0.0001 and from 1e16 on: "3.0", "1.5e-07", "1e+16".
 */
size_t number_format_float(double real, char text[NUMBER_TEXT_SIZE]);

#endif
