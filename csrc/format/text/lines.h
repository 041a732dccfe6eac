/* The two formats without structure. Their makers return NULL without memory. */
#ifndef WEIR_FORMAT_TEXT_LINES_H
#define WEIR_FORMAT_TEXT_LINES_H

#include "format/decoder.h"

/* An item a line, without its LF, CRLF or CR. */
Decoder *lines_decoder_new(size_t max_row, bool skips_long);

/* Whatever bytes have arrived, as one item. */
Decoder *bytes_decoder_new(void);

#endif
