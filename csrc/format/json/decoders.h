/* The JSON decoders. Their makers return NULL without memory. */
#ifndef WEIR_FORMAT_JSON_DECODERS_H
#define WEIR_FORMAT_JSON_DECODERS_H

#include "format/decoder.h"

/* A value a line. Blank lines are passed over, and a broken line is a bad row. */
Decoder *json_lines_decoder_new(size_t max_row, bool takes_nan);

/*
 * The elements of an outermost array, or else the document as one item. Unless `path` is empty, the
 * value there stands for the document, and null for an empty array. It outlasts the decoder.
 */
Decoder *json_document_decoder_new(Text path, size_t max_row, bool takes_nan);

/* One value with white space around it. It stands on `arena` alone. Lines count from 1. */
bool json_decode(Text text, bool takes_nan, uint64_t seed, Arena *arena, Value *value,
                 Problem *problem);

#endif
