/* The option `types` for a format that writes text: cells go through cell_write on their way. */
#ifndef WEIR_FORMAT_CELL_TYPED_ENCODER_H
#define WEIR_FORMAT_CELL_TYPED_ENCODER_H

#include "format/cell/type.h"
#include "format/encoder.h"

/*
 * Takes `inner` over, which must know VALUE_NUMERAL, and copies the typings. A dotted name reaches
 * into nested tables. With no typings it returns `inner`. NULL if that is, or without memory.
 */
Encoder *typed_encoder_new(Encoder *inner, Typings typings);

#endif
