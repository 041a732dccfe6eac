/*
 * weir's functions of times and money, which Lua and lifted code both call. Each takes all its
 * arguments, with nil for those that were left out, and is false where it raises.
 */
#ifndef WEIR_FORMAT_CELL_FUNCTIONS_H
#define WEIR_FORMAT_CELL_FUNCTIONS_H

#include "base/buffer.h"
#include "base/problem.h"
#include "batch/value.h"

/* (time, format, zone). A buffer with this room never has to grow. */
size_t function_format_time_room(const Value *in);
bool function_format_time(const Value *in, Buffer *out, Problem *problem);

/* (text, format, zone). With a result of nil, the problem says why. */
bool function_parse_time(const Value *in, Value *result, Problem *problem);

/* (time, unit, zone) */
bool function_truncate_time(const Value *in, Value *result, Problem *problem);

/* (x, digits) */
bool function_round(const Value *in, Value *result, Problem *problem);

#endif
