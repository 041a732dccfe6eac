/* The kernel of a selector that is a field name, a dotted one or an index. Its role is ROLE_KEY. */
#ifndef WEIR_BATCH_FIELD_H
#define WEIR_BATCH_FIELD_H

#include "batch/kernel.h"

typedef struct FieldKernel {
  Kernel kernel;
  Value key;
  bool required; /* rows of a complete shape that lack the field exit */
} FieldKernel;

FieldKernel field_kernel(Value key, bool required);

#endif
