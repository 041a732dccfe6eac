/* Binary formats that are known by their first bytes, with which no text begins. */
#ifndef WEIR_IO_SIGNATURE_H
#define WEIR_IO_SIGNATURE_H

#include "base/text.h"

typedef struct Signature {
  const char *format; /* completes "this is"; NULL for none */
  bool takes_more;    /* the bytes are too few to tell */
} Signature;

Signature signature_of(Text start);

#endif
