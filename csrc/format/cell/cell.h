/* The text of a cell as a value of a type: what `types` and `cast` mean. */
#ifndef WEIR_FORMAT_CELL_CELL_H
#define WEIR_FORMAT_CELL_CELL_H

#include "base/problem.h"
#include "batch/value.h"

typedef enum CellKind {
  CELL_TEXT,
  CELL_INTEGER,
  CELL_NUMBER, /* always a float */
  CELL_BOOLEAN,
  CELL_DATE,      /* text, as YYYY-MM-DD */
  CELL_TIMESTAMP, /* integer milliseconds since 1970, UTC */
} CellKind;

typedef struct CellType {
  CellKind kind;
  Text format;          /* of a date or a timestamp; if empty, any spelling with one reading */
  char decimal;         /* '.' or ','; if 0, either, where the cell leaves no doubt */
  bool point_may_group; /* 1.234 is in doubt too, as it is in a file with semicolons */
  bool is_inferred;     /* only a spelling that the value keeps fits: not 007, nor 1E3 */
} CellType;

/* Room for the text that reading a cell may make. */
enum { CELL_ROOM = 16 };

/* Reads a name such as "integer" or "date:%d/%m/%Y", on which the type then stands. */
bool cell_type_parse(Text name, CellType *type, Problem *problem);

/*
 * Reads a cell; an empty one is null under any type but text. A text value stands on `text` or on
 * `room`. The problem has no place, and is PROBLEM_DATA for a cell that does not fit, or
 * PROBLEM_USAGE for a form with two readings.
 */
bool cell_read(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
               Problem *problem);

/* Without the white space, no-break spaces included, at either end. */
Text cell_trim(Text text);

#endif
