/* The allow list of library functions. Each is pure, and becomes a few operations. */
#ifndef WEIR_LIFT_LIBRARY_H
#define WEIR_LIFT_LIBRARY_H

#include "lift/call.h"

/* The name of a builtin, such as "math.floor"; NULL past the last. */
const char *library_name(int builtin);

/* Leaves as many results as the function gives. */
void library_translate(Call *call, int builtin);

#endif
