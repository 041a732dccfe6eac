/* Names for the columns of a source that may repeat one: the second `t` becomes `t_2`. */
#ifndef WEIR_BATCH_NAMING_H
#define WEIR_BATCH_NAMING_H

#include "batch/shape.h"

/* Sets the nil keys of `fields`, which stand on the names and the arena. False without memory. */
bool name_fields(Field *fields, const Value *names, uint32_t width, Arena *arena);

#endif
