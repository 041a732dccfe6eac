/* The allow list of library functions. None has an effect outside the function that calls it. */
#ifndef WEIR_LIFT_COMPILER_LIBRARY_H
#define WEIR_LIFT_COMPILER_LIBRARY_H

#include "lift/compiler/call.h"

enum { MOST_BUILTINS = 64 };

/* The functions that ipairs and gmatch return, in place of a builtin's number. */
enum { BUILTIN_IPAIRS_STEP = MOST_BUILTINS, BUILTIN_GMATCH_STEP };

/* The name of a builtin, such as "math.floor"; NULL past the last. */
const char *library_name(int builtin);

/* Whether a builtin neither calls nor changes any of its arguments. */
bool library_is_pure(int builtin);

/* Gives at least the wanted results, or leaves no path in hand. */
Pack library_translate(const Call *call);

static inline bool library_is_ipairs_step(Symbol function) {
  return function.object != NULL && function.object->builtin == BUILTIN_IPAIRS_STEP;
}

/* The parts of the library that have files of their own. */

static inline Symbol call_argument(const Call *call, uint32_t number) {
  return pack_at(call->compiler, &call->arguments, number);
}

Pack library_find(const Call *call);
Pack library_match(const Call *call);
Pack library_gsub(const Call *call);
Pack library_gmatch(const Call *call);
Pack library_gmatch_step(const Call *call);
Pack library_format(const Call *call);

#endif
