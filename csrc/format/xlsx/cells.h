/* What a sheet's cell is as a value: by its own type and look, or as its column's type says. */
#ifndef WEIR_FORMAT_XLSX_CELLS_H
#define WEIR_FORMAT_XLSX_CELLS_H

#include "format/xlsx/sheet.h"

/*
 * A column has a type from `types`; or an inferred one, if its first rows hold only dates or only
 * times; or NULL. The value stands on the arena or the shared strings. The problem has no place.
 */
bool xlsx_read_cell(const Sheet *sheet, const SheetCell *cell, const CellType *type, Arena *arena,
                    Value *value, Problem *problem);

/* As it is, or as ISO 8601 if it is a time. Without memory the bytes are NULL. */
Text xlsx_cell_as_text(const Sheet *sheet, const SheetCell *cell, Arena *arena);

/* What a cell says of its column's type, weakest first. */
typedef enum Evidence { EVIDENCE_NONE, EVIDENCE_DATE, EVIDENCE_TIMESTAMP, EVIDENCE_OTHER } Evidence;

Evidence xlsx_cell_evidence(const Sheet *sheet, const SheetCell *cell);

#endif
