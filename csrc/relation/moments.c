#include "relation/moments.h"

#include <math.h>

/* A product is two floats, its rounded value and the error, whose sums are kept apart for speed. */
enum { X, XX, Y = XX + 2, YY, XY = YY + 2, SUMS_OF_PAIRS = XY + 2, SUMS_OF_NUMBERS = Y };

/* Floats that add up to a number exactly; no more are needed to span every double. */
enum { MOST_TERMS = 48 };

typedef struct Expansion {
  double terms[MOST_TERMS];
  int count;
} Expansion;

uint32_t moments_count_sums(uint32_t width) {
  return width == 1 ? SUMS_OF_NUMBERS : SUMS_OF_PAIRS;
}

size_t moments_size(uint32_t width) {
  return sizeof(Moments) + moments_count_sums(width) * sizeof(ExactSum);
}

static void expand_number(Value number, Expansion *expansion) {
  int64_t integer = number.as.integer, low = integer & UINT32_MAX;
  bool is_wide = number.type == VALUE_INTEGER && fabs((double)integer) >= 0x1p53;
  expansion->terms[0] =
      number.type == VALUE_FLOAT ? number.as.real : (double)(integer - (is_wide ? low : 0));
  expansion->terms[1] = (double)low;
  expansion->count = 1 + is_wide;
}

static inline bool add_float(ExactSum *sum, double real, int64_t weight) {
  return real == 0 || (weight == 1 && exact_sum_try_float(sum, real)) ||
         exact_sum_add_float(sum, real, weight);
}

static bool add_terms(ExactSum *sum, const Expansion *a, int64_t weight) {
  bool is_added = true;
  for (int i = 0; is_added && i < a->count; i++)
    is_added = add_float(sum, a->terms[i], weight);
  return is_added;
}

static bool add_product(ExactSum *rounded, ExactSum *errors, const Expansion *a, const Expansion *b,
                        int64_t weight) {
  for (int i = 0; i < a->count; i++) {
    for (int j = 0; j < b->count; j++) {
      double product = a->terms[i] * b->terms[j];
      if (!add_float(rounded, product, weight) ||
          (isfinite(product) &&
           !add_float(errors, fma(a->terms[i], b->terms[j], -product), weight)))
        return false;
    }
  }
  return true;
}

bool moments_add(Moments *moments, uint32_t width, const Value *numbers, int64_t weight) {
  ExactSum *sums = moments->sums;
  Expansion x, y;
  expand_number(numbers[0], &x);
  expand_number(numbers[width - 1], &y);
  moments->count += weight;
  return add_terms(&sums[X], &x, weight) && add_product(&sums[XX], &sums[XX + 1], &x, &x, weight) &&
         (width == 1 || (add_terms(&sums[Y], &y, weight) &&
                         add_product(&sums[YY], &sums[YY + 1], &y, &y, weight) &&
                         add_product(&sums[XY], &sums[XY + 1], &x, &y, weight)));
}

static inline bool try_float(ExactSum *sum, double real) {
  return real == 0 || exact_sum_try_float(sum, real);
}

bool moments_try_number(Moments *moments, Value number) {
  double x = number.type == VALUE_FLOAT ? number.as.real : (double)number.as.integer;
  double square = x * x;
  ExactSum sum = moments->sums[X], squares = moments->sums[XX];
  if (!(fabs(x) < 0x1p53) || !try_float(&sum, x) || !try_float(&squares, square) ||
      !try_float(&moments->sums[XX + 1], fma(x, x, -square)))
    return false;
  moments->sums[X].window = sum.window;
  moments->sums[XX].window = squares.window;
  moments->count++;
  return true;
}

static bool expand_sum(const ExactSum *sum, Expansion *expansion) {
  ExactSum rest = *sum;
  bool is_done = exact_sum_separate(&rest);
  for (expansion->count = 0; is_done && expansion->count < MOST_TERMS;) {
    double term = expansion->terms[expansion->count++] = exact_sum_quotient(&rest, 1);
    if (term == 0 || !isfinite(term))
      break;
    is_done = exact_sum_add_float(&rest, term, -1);
  }
  exact_sum_free(&rest);
  return is_done;
}

/* n * sum(ab) - sum(a) * sum(b), over the divisor. */
static bool find_scatter(const Moments *moments, int a, int b, int ab, int64_t divisor,
                         double *scatter) {
  Expansion first, second;
  ExactSum total = {0};
  bool is_found =
      expand_sum(&moments->sums[ab], &first) && expand_sum(&moments->sums[ab + 1], &second) &&
      add_terms(&total, &first, moments->count) && add_terms(&total, &second, moments->count) &&
      expand_sum(&moments->sums[a], &first) && expand_sum(&moments->sums[b], &second) &&
      add_product(&total, &total, &first, &second, -1);
  *scatter = exact_sum_quotient(&total, divisor);
  exact_sum_free(&total);
  return is_found;
}

bool moments_variance(const Moments *moments, Value *variance) {
  int64_t count = moments->count, pairs = 0;
  *variance = value_null();
  if (count < 2)
    return true;
  bool is_huge = __builtin_mul_overflow(count, count - 1, &pairs);
  double scatter = 0;
  bool is_found = find_scatter(moments, X, X, XX, is_huge ? count : pairs, &scatter);
  scatter = scatter < 0 ? 0 : scatter; /* only squares that underflow are not exact */
  *variance = value_float(is_huge ? scatter / (double)(count - 1) : scatter);
  return is_found;
}

bool moments_correlation(const Moments *moments, Value *correlation) {
  double xx = 0, yy = 0, xy = 0;
  *correlation = value_null();
  if (moments->count < 2)
    return true;
  if (!find_scatter(moments, X, X, XX, 1, &xx) || !find_scatter(moments, Y, Y, YY, 1, &yy) ||
      !find_scatter(moments, X, Y, XY, 1, &xy))
    return false;
  if (xx <= 0 || yy <= 0)
    return true;
  double ratio = (double)(xy / sqrtl((long double)xx * yy));
  *correlation = value_float(ratio > 1 ? 1 : ratio < -1 ? -1 : ratio);
  return true;
}

size_t moments_outside(const Moments *moments, uint32_t width) {
  size_t size = 0;
  for (uint32_t i = 0; i < moments_count_sums(width); i++)
    size += moments->sums[i].spill != NULL ? EXACT_SUM_SPILL_SIZE : 0;
  return size;
}

bool moments_separate(Moments *copy, uint32_t width) {
  bool is_separate = true;
  for (uint32_t i = 0; i < moments_count_sums(width); i++)
    is_separate = exact_sum_separate(&copy->sums[i]) && is_separate;
  return is_separate;
}

void moments_free(Moments *moments, uint32_t width) {
  for (uint32_t i = 0; i < moments_count_sums(width); i++)
    exact_sum_free(&moments->sums[i]);
}
