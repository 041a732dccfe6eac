/* What is known of all the cells of a column without reading them. */
#ifndef WEIR_BATCH_BOUNDS_H
#define WEIR_BATCH_BOUNDS_H

#include "batch/value.h"

/* None is absent. The rest counts only if it `is_known`. */
typedef struct Bounds {
  bool is_known;
  bool may_be_null, is_only_null, may_be_nan;
  Value least, greatest; /* of the others, which are all numbers, all text or all booleans */
} Bounds;

#endif
