/* The XML of one sheet to batches. A line is a row of the sheet. */
#ifndef WEIR_FORMAT_XLSX_DECODER_H
#define WEIR_FORMAT_XLSX_DECODER_H

#include "format/decoder.h"
#include "format/xlsx/options.h"

/* NULL without memory. */
Decoder *xlsx_decoder_new(const XlsxOptions *options);

#endif
