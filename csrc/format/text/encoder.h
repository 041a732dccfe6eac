/* Items that are text already. Both constructors return NULL without memory. */
#ifndef WEIR_FORMAT_TEXT_ENCODER_H
#define WEIR_FORMAT_TEXT_ENCODER_H

#include "format/encoder.h"

/* A line for each string, number or boolean. A string that would read back as two is refused. */
Encoder *lines_encoder_new(void);

/* Strings as they are. */
Encoder *bytes_encoder_new(void);

#endif
