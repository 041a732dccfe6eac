/* Calls, which are translated in place: of Lua functions, and of the library's. */
#ifndef WEIR_LIFT_CALL_H
#define WEIR_LIFT_CALL_H

#include "lift/path.h"

enum { ALL_RESULTS = -1 };

typedef struct Call {
  Compiler *compiler;
  Path path; /* its values are the arguments; once the call is translated, the results */
  int wanted;
  int depth;
} Call;

/* Afterwards there are `wanted` results, unless no lane returns or the program is refused. */
void call_translate(Call *call, Symbol function);

#endif
