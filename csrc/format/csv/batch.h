/* Scanned rows as a batch. Text columns are cut out only when a stage asks for them. */
#ifndef WEIR_FORMAT_CSV_BATCH_H
#define WEIR_FORMAT_CSV_BATCH_H

#include "batch/batch.h"
#include "format/csv/columns.h"

/* Rows of the right width. Everything here lasts as long as the batch. */
typedef struct CsvRows {
  const char *bytes; /* padded, as a decoder's input is */
  const uint32_t *marks;
  const uint32_t *first_marks; /* for each row, the number of the mark before its first cell */
  uint32_t count;
  char *room;             /* as long as `bytes`, for cells with escapes; NULL if there are none */
  const uint32_t *widths; /* of each row; NULL if none may lack its padding */
  CsvDialect dialect;
  const CsvColumn *columns;
  bool tolerates; /* as in CsvOptions */
  /*
   * For each column, the Spelling other than SPELLING_PLAIN that its numbers have had, if any. A
   * decoder's copy cannot know of all earlier rows, so it stops at one that is new to it.
   */
  uint8_t *spellings;
  bool is_copy;
} CsvRows;

/* The text of one cell. False if it is the text of a null. */
bool csv_cell_text(const CsvRows *rows, uint32_t row, const CsvColumn *column, Text *text);

/*
 * Makes a batch of the rows before the first that has a cell of the wrong type, and lowers `count`
 * to match; `problem` is then about that cell. False without memory.
 */
bool csv_batch_make(CsvRows *rows, const Shape *shape, Arena *arena, Batch *batch,
                    Problem *problem);

#endif
