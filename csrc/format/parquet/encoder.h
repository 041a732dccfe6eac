/* Rows as a Parquet file. */
#ifndef WEIR_FORMAT_PARQUET_ENCODER_H
#define WEIR_FORMAT_PARQUET_ENCODER_H

#include "format/columnar/layout.h"
#include "format/encoder.h"
#include "format/parquet/codecs.h"

typedef struct ParquetOptions {
  LayoutOptions layout;
  Compression compression;
  const Codec *codec; /* NULL for none */
  size_t row_group;   /* the most rows in one */
  size_t threads;     /* with the caller's */
  Text creator;
} ParquetOptions;

/* Copies the options. NULL without memory. */
Encoder *parquet_encoder_new(ParquetOptions options);

#endif
