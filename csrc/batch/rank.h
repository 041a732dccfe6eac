/* Puts the fields of a shape in the order of their keys, with no memory but the stack. */
#ifndef WEIR_BATCH_RANK_H
#define WEIR_BATCH_RANK_H

#include "batch/shape.h"

/* As value_compare, but text goes by text_compare_in_any_case. */
int compare_in_any_case(Value a, Value b);

/* Sorts the numbers of some fields, by value_compare or by compare_in_any_case. */
void rank_fields(uint32_t *ranks, uint32_t count, const Field *fields, bool in_any_case);

#endif
