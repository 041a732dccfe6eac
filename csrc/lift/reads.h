/* The fields that an unlifted function reads of its argument, if that is all it does with it. */
#ifndef WEIR_LIFT_READS_H
#define WEIR_LIFT_READS_H

#include "lift/dump.h"

enum { MOST_READS = 16 };

typedef struct Reads {
  Value names[MOST_READS];
  uint32_t count;
} Reads;

/* False if the argument may be changed, kept or handed on. The names stand on the bytecode. */
bool reads_find(const Prototype *bytecode, Reads *reads);

#endif
