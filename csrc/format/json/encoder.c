#include "format/json/encoder.h"

#include <math.h>

#include "base/memory.h"
#include "format/cell/plain.h"
#include "format/cell/scalar_text.h"

/* Values. Running out of memory shows in the buffer, and is noticed once for each item. */

static bool write_other(const Value *value, bool nan, Buffer *bytes, Problem *problem);

static char *write_escape(char *at, unsigned char byte) {
  static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                 ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
  static const char digits[] = "0123456789abcdef";
  *at++ = '\\';
  if (letters[byte] != '\0') {
    *at++ = letters[byte];
    return at;
  }
  const char code[] = {'u', '0', '0', digits[byte / 16], digits[byte % 16]};
  memcpy(at, code, sizeof code);
  return at + sizeof code;
}

static bool write_escaped(Text text, Buffer *bytes, Problem *problem) {
  enum { PIECE = 4096, WIDEST_ESCAPE = 6 };
  unsigned char seen = 0;
  buffer_append_byte(bytes, '"');
  for (size_t done = 0; done < text.length;) {
    size_t end = text.length - done < PIECE ? text.length : done + PIECE;
    char *at = buffer_reserve(bytes, (end - done) * WIDEST_ESCAPE);
    if (at == NULL)
      return problem_no_memory(problem);
    for (; done < end; done++) {
      unsigned char byte = (unsigned char)text.bytes[done];
      seen |= byte;
      if (byte < ' ' || byte == '"' || byte == '\\')
        at = write_escape(at, byte);
      else
        *at++ = (char)byte;
    }
    bytes->length = (size_t)(at - bytes->bytes);
  }
  buffer_append_byte(bytes, '"');
  return seen < 0x80 || scalar_check_utf8(text, problem);
}

static inline size_t room_for(const Value *value) {
  return NUMBER_TEXT_SIZE + (value->type == VALUE_TEXT ? (size_t)value->length : 0);
}

/* Writes plain text, a number or a boolean in its room_for; returns 0 for any other value. */
static inline size_t format_simple(const Value *value, char *at) {
  if (value->type != VALUE_TEXT)
    return scalar_format(value, at);
  Text text = value_as_text(*value);
  at[0] = at[text.length + 1] = '"';
  return plain_copy(at + 1, text, WORD_OF('\\')) ? text.length + 2 : 0;
}

static bool write_value(const Value *value, bool nan, Buffer *bytes, Problem *problem) {
  char *at = buffer_reserve(bytes, room_for(value));
  if (at == NULL)
    return problem_no_memory(problem);
  size_t length = format_simple(value, at);
  bytes->length += length;
  return length > 0 || write_other(value, nan, bytes, problem);
}

static bool write_array(const Value *items, size_t count, bool nan, Buffer *bytes,
                        Problem *problem) {
  buffer_append_byte(bytes, '[');
  for (size_t i = 0; i < count; i++) {
    if (i > 0)
      buffer_append_byte(bytes, ',');
    if (!write_value(&items[i], nan, bytes, problem))
      return false;
  }
  buffer_append_byte(bytes, ']');
  return true;
}

static bool write_key(const Value *key, Buffer *bytes, Problem *problem) {
  if (key->type != VALUE_TEXT)
    return problem_set(problem, PROBLEM_DATA,
                       "a table that is not an array has %s as a key, and JSON keys are text",
                       value_describe_type(*key));
  return write_value(key, false, bytes, problem) &&
         (buffer_append_byte(bytes, ':') || problem_no_memory(problem));
}

/* The outermost field is the last to be blamed. */
static bool write_object(const Record *record, bool nan, Buffer *bytes, Problem *problem) {
  buffer_append_byte(bytes, '{');
  size_t start = bytes->length;
  for (uint32_t i = 0; i < record->shape->count; i++) {
    const Value *key = &record->shape->fields[i].key;
    if (record->cells[i].type == VALUE_NIL)
      continue;
    if (bytes->length > start)
      buffer_append_byte(bytes, ',');
    if (!write_key(key, bytes, problem))
      return false;
    if (!write_value(&record->cells[i], nan, bytes, problem))
      return shape_blame_column(*key, problem);
  }
  buffer_append_byte(bytes, '}');
  return true;
}

static bool write_nan(Value value, bool is_allowed, Buffer *bytes, Problem *problem) {
  const char *word = isnan(value.as.real) ? "NaN" : value.as.real > 0 ? "Infinity" : "-Infinity";
  if (is_allowed)
    return buffer_append(bytes, word, strlen(word)) || problem_no_memory(problem);
  scalar_refuse(value, "JSON", problem);
  return problem_set(problem, problem->code, "%s; to write it as %s, set nan = true",
                     problem->message, word);
}

static bool write_other(const Value *value, bool nan, Buffer *bytes, Problem *problem) {
  size_t length = 0;
  switch (value->type) {
  case VALUE_NIL:
  case VALUE_NULL:
    return buffer_append(bytes, "null", strlen("null")) || problem_no_memory(problem);
  case VALUE_TEXT:
    return write_escaped(value_as_text(*value), bytes, problem);
  case VALUE_NUMERAL:
    return buffer_append(bytes, value->as.bytes, value->length) || problem_no_memory(problem);
  case VALUE_ARRAY:
    return write_array(value->as.items, value->length, nan, bytes, problem);
  case VALUE_RECORD:
    return record_is_array(value->as.record, &length)
               ? write_array(value->as.record->cells, length, nan, bytes, problem)
               : write_object(value->as.record, nan, bytes, problem);
  case VALUE_FLOAT:
    return write_nan(*value, nan, bytes, problem);
  default:
    return scalar_refuse(*value, "JSON", problem);
  }
}

bool json_encode(Value value, bool nan, Buffer *bytes, Problem *problem) {
  return write_value(&value, nan, bytes, problem) && (!bytes->failed || problem_no_memory(problem));
}

/* Batches. The keys are written once for each shape, and then only copied. */

enum { LABEL_STEP = 16 }; /* labels are copied in steps, past their ends */

typedef struct Member {
  const Value *cells;
  size_t label_start, label_length; /* of `,"key":` */
} Member;

typedef struct JsonEncoder {
  Encoder encoder;
  JsonLayout layout;
  bool nan;
  bool started;
  const Shape *shape; /* that the members are for, or NULL */
  Member *members;
  Buffer labels;
  Arena shape_arena, item_arena;
} JsonEncoder;

/* False if the rows must be written one by one, which is also how a problem is found again. */
static bool label_members(JsonEncoder *json, const Shape *shape) {
  Problem unused;
  json->shape = NULL;
  arena_reset(&json->shape_arena);
  buffer_clear(&json->labels);
  json->members = ARENA_NEW(&json->shape_arena, Member, shape->count);
  if (json->members == NULL)
    return false;
  for (uint32_t i = 0; i < shape->count; i++) {
    size_t start = json->labels.length;
    buffer_append_byte(&json->labels, ',');
    if (!write_key(&shape->fields[i].key, &json->labels, &unused))
      return false;
    json->members[i] = (Member){NULL, start, json->labels.length - start};
  }
  if (buffer_reserve(&json->labels, LABEL_STEP) != NULL && !json->labels.failed)
    json->shape = shape_new(&json->shape_arena, shape);
  return json->shape != NULL;
}

static bool prepare_members(JsonEncoder *json, const Batch *batch) {
  if (batch->shape == NULL || batch->shape->kind == SHAPE_ARRAY)
    return false;
  bool labelled = json->shape != NULL && shape_equal(json->shape, batch->shape);
  if (!labelled && !label_members(json, batch->shape))
    return false;
  for (uint32_t i = 0; i < batch->shape->count; i++)
    json->members[i].cells = column_cells(batch->columns[i]);
  return true;
}

static bool write_row(const JsonEncoder *json, Lane lane, Buffer *bytes, Problem *problem) {
  const Member *members = json->members, *end = members + json->shape->count;
  const char *labels = json->labels.bytes;
  size_t start = bytes->length;
  for (const Member *member = members; member < end; member++) {
    const Value *cell = &member->cells[lane];
    if (cell->type == VALUE_NIL)
      continue;
    const char *label = labels + member->label_start;
    size_t label_length = member->label_length;
    char *at = buffer_reserve(bytes, label_length + room_for(cell));
    if (at == NULL)
      return problem_no_memory(problem);
    for (size_t i = 0; i < label_length; i += LABEL_STEP)
      memcpy(at + i, label + i, LABEL_STEP);
    size_t length = format_simple(cell, at + label_length);
    bytes->length += label_length + length;
    if (length == 0 && !write_other(cell, json->nan, bytes, problem))
      return shape_blame_column(json->shape->fields[member - members].key, problem);
  }
  if (bytes->length == start)
    buffer_append_byte(bytes, '{');
  else
    bytes->bytes[start] = '{'; /* over the first comma */
  buffer_append_byte(bytes, '}');
  return true;
}

static bool write_item(JsonEncoder *json, const Batch *batch, Lane lane, Buffer *bytes,
                       Problem *problem) {
  Value item;
  arena_reset(&json->item_arena);
  if (!batch_item(batch, lane, &json->item_arena, &item))
    return problem_no_memory(problem);
  return write_value(&item, json->nan, bytes, problem);
}

static uint32_t encode_json(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  JsonEncoder *json = (JsonEncoder *)encoder;
  bool by_members = prepare_members(json, batch);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    size_t start = bytes->length;
    if (json->layout == JSON_AS_ARRAY)
      buffer_append_byte(bytes, json->started ? ',' : '[');
    bool written = by_members ? write_row(json, lane, bytes, problem)
                              : write_item(json, batch, lane, bytes, problem);
    if (json->layout == JSON_AS_LINES)
      buffer_append_byte(bytes, '\n');
    if (!encoder_keep_item(written, bytes, start, problem))
      return i;
    json->started = true;
  }
  return batch->selection.count;
}

static bool is_writable(Value value) {
  if (!value_is_table(value))
    return scalar_is_writable(value);
  const Record *record = value.type == VALUE_RECORD ? value.as.record : NULL;
  for (uint32_t i = 0; i < (record != NULL ? record->shape->count : value.length); i++) {
    if (record != NULL && (record->shape->fields[i].key.type != VALUE_TEXT ||
                           !scalar_is_writable(record->shape->fields[i].key)))
      return false;
    if (!is_writable(record != NULL ? record->cells[i] : value.as.items[i]))
      return false;
  }
  return true;
}

static bool accepts_json(const Encoder *encoder, const Batch *batch, Lane lane) {
  const Shape *labelled = ((const JsonEncoder *)encoder)->shape;
  if (batch->shape != NULL && (labelled == NULL || !shape_equal(labelled, batch->shape)))
    return false;
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (!is_writable(column_cells(batch->columns[i])[lane]))
      return false;
  }
  return true;
}

static void finish_json(Encoder *encoder, Buffer *bytes) {
  const JsonEncoder *json = (JsonEncoder *)encoder;
  const char *end = json->layout == JSON_AS_LINES ? "" : json->started ? "]\n" : "[]\n";
  buffer_append(bytes, end, strlen(end));
}

static Encoder *clone_json(const Encoder *encoder) {
  const JsonEncoder *json = (const JsonEncoder *)encoder;
  Encoder *clone = json->started ? json_encoder_new(json->layout, json->nan) : NULL;
  if (clone != NULL)
    ((JsonEncoder *)clone)->started = true;
  return clone;
}

static void save_json(const Encoder *encoder, Saver *saver) {
  save_number(saver, ((const JsonEncoder *)encoder)->started);
}

static void restore_json(Encoder *encoder, Loader *loader) {
  ((JsonEncoder *)encoder)->started = load_number(loader) != 0;
}

static void free_json(Encoder *encoder) {
  JsonEncoder *json = (JsonEncoder *)encoder;
  buffer_free(&json->labels);
  arena_free(&json->shape_arena);
  arena_free(&json->item_arena);
  memory_free(json);
}

Encoder *json_encoder_new(JsonLayout layout, bool nan) {
  static const EncoderClass class = {.encode = encode_json,
                                     .accepts = accepts_json,
                                     .finish = finish_json,
                                     .whole_items = encoder_whole_lines,
                                     .clone = clone_json,
                                     .free = free_json,
                                     .save = save_json,
                                     .restore = restore_json};
  JsonEncoder *json = memory_alloc(sizeof *json);
  if (json != NULL)
    *json = (JsonEncoder){.encoder = {&class}, .layout = layout, .nan = nan};
  return (Encoder *)json;
}
