/* Values as JSON with no spaces. What would not read back the same is refused. */
#ifndef WEIR_FORMAT_JSON_ENCODER_H
#define WEIR_FORMAT_JSON_ENCODER_H

#include "format/encoder.h"

typedef enum JsonLayout { JSON_AS_LINES, JSON_AS_ARRAY } JsonLayout;

/* NULL without memory. */
Encoder *json_encoder_new(JsonLayout layout);

/* Appends one value. After a failure the buffer may hold a part of it. */
bool json_encode(Value value, Buffer *bytes, Problem *problem);

#endif
