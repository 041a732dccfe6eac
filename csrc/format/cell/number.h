/* Numbers as people write them: 12,50 and 1,234.50 and 1 234,50. */
#ifndef WEIR_FORMAT_CELL_NUMBER_H
#define WEIR_FORMAT_CELL_NUMBER_H

#include "format/cell/cell.h"

/* As cell_read, for a number of any kind that is trimmed and not empty. */
bool cell_read_number(const CellType *type, Text text, Value *value, Problem *problem);

/* What a number says of the decimal mark of those around it. */
typedef enum Spelling {
  SPELLING_PLAIN,
  SPELLING_COMMA,           /* 3,25 or 1.000.000 */
  SPELLING_POINT_MAY_GROUP, /* 1.000 */
} Spelling;

/* Of a trimmed number that was read with either mark. */
Spelling cell_number_spelling(Text text);

#endif
