/* A sheet's rows as lines of CSV, so that CSV's rules tell a title from the header. */
#ifndef WEIR_FORMAT_XLSX_TITLE_H
#define WEIR_FORMAT_XLSX_TITLE_H

#include "format/xlsx/sheet.h"

/* Counts the rows of a title among the first `sample`, and gives their text, in the arena. */
bool xlsx_find_title(const Sheet *sheet, size_t sample, Arena *arena, size_t *count, Text *title,
                     Problem *problem);

/* For the error about a row. Long cells are cut short. Without memory it is empty. */
Text xlsx_row_as_text(const Sheet *sheet, const SheetRow *row, Arena *arena);

#endif
