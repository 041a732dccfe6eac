/* Values as JSON with no spaces. What would not read back the same is refused. */
#ifndef WEIR_FORMAT_JSON_ENCODER_H
#define WEIR_FORMAT_JSON_ENCODER_H

#include "format/encoder.h"

typedef enum JsonLayout { JSON_AS_LINES, JSON_AS_ARRAY } JsonLayout;

/* With `nan`, that and the infinities are written as Python has them. NULL without memory. */
Encoder *json_encoder_new(JsonLayout layout, bool nan);

/* Appends one value. After a failure the buffer may hold a part of it. */
bool json_encode(Value value, bool nan, Buffer *bytes, Problem *problem);

#endif
