/* The text of a cell as a value of a type: what `types` and `cast` mean. */
#ifndef WEIR_FORMAT_CELL_CELL_H
#define WEIR_FORMAT_CELL_CELL_H

#include "format/cell/type.h"

/* Room for the text that reading a cell may make. */
enum { CELL_ROOM = 16 };

/*
 * Reads a cell; an empty one is null under any type but text. A text value stands on `text` or on
 * `room`. The problem has no place, and is PROBLEM_DATA for a cell that does not fit, or
 * PROBLEM_USAGE for a form with two readings.
 */
bool cell_read(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
               Problem *problem);

/* Whether the option `null`, an array of texts that may be empty, lists this one. */
static inline bool cell_is_null(Value nulls, Text text) {
  for (uint32_t i = 0; i < nulls.length; i++) {
    if (text_equal(text, value_as_text(nulls.as.items[i])))
      return true;
  }
  return false;
}

/* Without the white space, no-break spaces included, at either end. */
Text cell_trim(Text text);

#endif
