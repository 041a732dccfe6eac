/* Numbers with a fixed count of decimals. A *scaled* integer counts units of the last of them. */
#ifndef WEIR_BASE_DECIMAL_H
#define WEIR_BASE_DECIMAL_H

#include "base/number.h"

enum { GREATEST_SCALE = 18 };

/* Every decimal with fewer units than this has a float of its own. */
#define DECIMAL_FLOAT_LIMIT INT64_C(1000000000000000)

/* Ten to the 0 to GREATEST_SCALE. */
extern const int64_t decimal_powers[GREATEST_SCALE + 1];

/* Reads what number_parse_float does. Past the scale it must have only zeros, or is too fine. */
NumberStatus decimal_parse(Text text, int scale, int64_t *scaled);

/* Writes all its decimals. Returns the length, and adds no NUL. */
size_t decimal_format(int64_t scaled, int scale, char text[NUMBER_TEXT_SIZE]);

/*
 * The magnitude of a float as a scaled integer, rounded as printf does it: by its exact value, and
 * halves to even. False if that takes many digits.
 */
bool decimal_scale_exactly(double real, int scale, uint64_t *scaled);

/* These round a number as it is written, halves away from zero. `digits` may be negative. */
double decimal_round_float(double real, int64_t digits);
bool decimal_round_integer(int64_t integer, int64_t digits, int64_t *rounded);

#endif
