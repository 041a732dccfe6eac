/* The directives of string.format. OP_FORMAT has one as its `data`. */
#ifndef WEIR_LIFT_MACHINE_FORMAT_H
#define WEIR_LIFT_MACHINE_FORMAT_H

#include "base/text.h"

enum { NO_PRECISION = -1 };

typedef struct Directive {
  char conversion;
  char flags[6];
  int width, precision;
} Directive;

/* Reads the one after a `%`, and moves past it. False unless lifting has it, and Lua takes it. */
bool directive_read(Text *rest, Directive *directive);

#endif
