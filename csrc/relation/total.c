#include "relation/total.h"

bool total_refuse(Value value, Problem *problem) {
  if (value.type != VALUE_TEXT)
    return problem_set(problem, PROBLEM_USAGE, "%s is not a number", value_describe_type(value));
  return problem_set(problem, PROBLEM_USAGE,
                     "%s is text, not a number; give the column a type with `types` or cast",
                     text_excerpt(value_as_text(value)).string);
}

bool total_add(Total *total, Value value, int64_t weight, Problem *problem) {
  if (value.type == VALUE_INTEGER) {
    if (!(weight == 1 && exact_sum_try_term(&total->sum, value.as.integer, 0)) &&
        !exact_sum_add_integer(&total->sum, (Int128)value.as.integer * weight))
      return problem_no_memory(problem);
    total->integers += weight;
  } else if (value.type == VALUE_FLOAT) {
    if (!((weight == 1 || weight == -1) &&
          exact_sum_try_float(&total->sum, value.as.real * (double)weight)) &&
        !exact_sum_add_float(&total->sum, value.as.real, weight))
      return problem_no_memory(problem);
    total->floats += weight;
  } else if (!value_is_missing(value)) {
    return total_refuse(value, problem);
  }
  return true;
}

bool total_sum(const Total *total, Value *sum, Problem *problem) {
  if (total->floats != 0) {
    *sum = value_float(exact_sum_quotient(&total->sum, 1));
    return true;
  }
  *sum = value_integer(0);
  return exact_sum_integer(&total->sum, &sum->as.integer) ||
         problem_set(problem, PROBLEM_OVERFLOW,
                     "the sum does not fit in a 64-bit integer; add floats instead");
}

Value total_mean(const Total *total) {
  int64_t count = total->integers + total->floats;
  return count > 0 ? value_float(exact_sum_quotient(&total->sum, count)) : value_null();
}

void total_free(Total *total) {
  exact_sum_free(&total->sum);
  *total = (Total){0};
}
