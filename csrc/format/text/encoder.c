#include "format/text/encoder.h"

#include "base/memory.h"
#include "format/cell/scalar_text.h"

typedef bool (*WriteItem)(const Value *item, Buffer *bytes, Problem *problem);

typedef struct TextEncoder {
  Encoder encoder;
  WriteItem write;
} TextEncoder;

static Encoder *new_text_encoder(WriteItem write);

static bool write_string(const Value *item, Buffer *bytes, Problem *problem) {
  if (item->type != VALUE_TEXT)
    return problem_set(problem, PROBLEM_DATA, "an item must be a string, not %s",
                       value_describe_type(*item));
  buffer_append(bytes, item->as.bytes, item->length);
  return true;
}

static bool holds_line_end(Text text) {
  return text.length > 0 && (memchr(text.bytes, '\n', text.length) != NULL ||
                             memchr(text.bytes, '\r', text.length) != NULL);
}

static bool write_line(const Value *item, Buffer *bytes, Problem *problem) {
  char number[NUMBER_TEXT_SIZE];
  Text line = {number, scalar_format(item, number)};
  if (item->type == VALUE_TEXT)
    line = value_as_text(*item);
  else if (line.length == 0)
    return scalar_refuse(*item, "a line", problem);
  if (holds_line_end(line))
    return problem_set(problem, PROBLEM_DATA,
                       "%s holds a line end; to write text as it is, use write_bytes",
                       text_excerpt(line).string);
  buffer_append(bytes, line.bytes, line.length);
  buffer_append_byte(bytes, '\n');
  return true;
}

static uint32_t encode_text(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  static const Value any_table = {.type = VALUE_ARRAY}; /* rows are only ever refused */
  WriteItem write = ((TextEncoder *)encoder)->write;
  const Value *items = batch->shape == NULL ? column_cells(batch->columns[0]) : NULL;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    const Value *item = items != NULL ? &items[batch->selection.lanes[i]] : &any_table;
    size_t start = bytes->length;
    if (!encoder_keep_item(write(item, bytes, problem), bytes, start, problem))
      return i;
  }
  return batch->selection.count;
}

static bool accepts_text(const Encoder *encoder, const Batch *batch, Lane lane) {
  Value item = batch_glance(batch, lane);
  if (((const TextEncoder *)encoder)->write == write_string)
    return item.type == VALUE_TEXT;
  return item.type == VALUE_TEXT ? !holds_line_end(value_as_text(item))
                                 : !value_is_missing(item) && scalar_is_writable(item);
}

/* Strings have no marks between them, so none of these is known to be whole. */
static size_t whole_text(const Encoder *encoder, Text bytes) {
  return ((const TextEncoder *)encoder)->write == write_string
             ? 0
             : encoder_whole_lines(encoder, bytes);
}

static Encoder *clone_text(const Encoder *encoder) {
  return new_text_encoder(((const TextEncoder *)encoder)->write);
}

static void free_text(Encoder *encoder) {
  memory_free(encoder);
}

static Encoder *new_text_encoder(WriteItem write) {
  static const EncoderClass class = {.encode = encode_text,
                                     .accepts = accepts_text,
                                     .whole_items = whole_text,
                                     .clone = clone_text,
                                     .free = free_text};
  TextEncoder *text = memory_alloc(sizeof *text);
  if (text != NULL)
    *text = (TextEncoder){{&class}, write};
  return (Encoder *)text;
}

Encoder *lines_encoder_new(void) {
  return new_text_encoder(write_line);
}

Encoder *bytes_encoder_new(void) {
  return new_text_encoder(write_string);
}
