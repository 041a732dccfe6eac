/* The type of a column, as `types` and `cast` name it. It is the same for every format. */
#ifndef WEIR_FORMAT_CELL_TYPE_H
#define WEIR_FORMAT_CELL_TYPE_H

#include "base/zone.h"
#include "batch/value.h"

typedef enum CellKind {
  CELL_TEXT,
  CELL_INTEGER,
  CELL_NUMBER, /* always a float */
  CELL_BOOLEAN,
  CELL_DATE,      /* text, as YYYY-MM-DD */
  CELL_TIMESTAMP, /* see timestamp.h */
  CELL_SCALED,    /* an integer; see base/decimal.h */
} CellKind;

enum { MOST_NUMBER_DECIMALS = 30 };

typedef struct CellType {
  CellKind kind;
  int scale;        /* the decimals of a scaled integer, or of a number's format */
  bool counts_nano; /* a timestamp is in nanoseconds */
  /* The next three are for reading text, and no part of the name. */
  char decimal;         /* '.' or ','; if 0, either, where the cell leaves no doubt */
  bool point_may_group; /* 1.234 is in doubt too, as it is in a file with semicolons */
  bool is_inferred;     /* only a spelling that the value keeps fits: not 007, nor 1E3 */
  Text format; /* of a date, a timestamp or a number; if empty, any spelling with one reading */
  Zone zone;   /* of times without an offset, and of those that are written */
} CellType;

/* An entry of `types`. */
typedef struct Typing {
  Value column; /* a name, or a position from 1 */
  CellType type;
} Typing;

typedef struct Typings {
  const Typing *items;
  uint32_t count;
} Typings;

/* Makes them stand on the arena alone. False without memory. */
bool typings_copy(Typings *typings, Arena *arena);

/* As in "timestamp". */
const char *cell_kind_name(CellKind kind);

/* Reads a name such as "integer" or "date:%d/%m/%Y", on which the type then stands. */
bool cell_type_parse(Text name, Zone zone, CellType *type, Problem *problem);

/* Any type can be written, but not every format says enough to be read. */
bool cell_type_check_readable(const CellType *type, Problem *problem);

/* Gives a date or a timestamp what follows the colon in its name. */
bool cell_type_set_time_format(CellType *type, Text format, Problem *problem);

#endif
