/* Holds back the last rows of a CSV file, by scanning ahead of the decoder. */
#ifndef WEIR_FORMAT_CSV_FOOTER_H
#define WEIR_FORMAT_CSV_FOOTER_H

#include "format/csv/options.h"
#include "format/csv/scan.h"

/* Offsets count from the file's first row. A zeroed CsvFooter is at that. */
typedef struct CsvFooter {
  CsvScan scan;
  size_t scanned;
  Buffer starts; /* size_t: of the last rows that are not blank, from number `first` on */
  size_t first;
} CsvFooter;

/*
 * Cuts `*rest`, which starts at `offset`, to the rows that are not among the last `skip_last`.
 * False without memory.
 */
bool csv_footer_cut(CsvFooter *footer, const CsvOptions *options, size_t offset, bool last,
                    Text *rest);

static inline size_t csv_footer_rows(const CsvFooter *footer) {
  return BUFFER_COUNT(&footer->starts, size_t) - footer->first;
}

void csv_footer_free(CsvFooter *footer);

#endif
