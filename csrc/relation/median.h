/* The median, in time that grows with the count. */
#ifndef WEIR_RELATION_MEDIAN_H
#define WEIR_RELATION_MEDIAN_H

#include "base/problem.h"
#include "batch/value.h"

/* The middle number, the mean of the middle two, or null. Reorders them. False without memory. */
bool median_of(Value *numbers, size_t count, Value *median, Problem *problem);

#endif
