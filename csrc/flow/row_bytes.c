#include "flow/row_bytes.h"

#include <zlib.h>

#include "batch/stored.h"

enum { CHECKSUM_BYTES = 4 };

static uint64_t checksum_of(Text text) {
  return crc32_z(0, (const Bytef *)text.bytes, text.length);
}

bool row_to_bytes(Value row, Buffer *bytes, Problem *problem) {
  Saver saver = {.bytes = bytes};
  buffer_clear(bytes);
  save_value(&saver, row);
  save_fixed(&saver, checksum_of(buffer_text(bytes)), CHECKSUM_BYTES);
  if (saver_succeeded(&saver))
    return true;
  *problem = saver.problem;
  return false;
}

bool row_from_bytes(Text bytes, Arena *arena, Value *row, Problem *problem) {
  Text body = {bytes.bytes, bytes.length < CHECKSUM_BYTES ? 0 : bytes.length - CHECKSUM_BYTES};
  Loader loader = {body, .arena = arena}, end = {.rest = text_after(bytes, body.length)};
  load_expect(&loader, load_fixed(&end, CHECKSUM_BYTES) == checksum_of(body));
  *row = load_value(&loader);
  load_expect(&loader, row->type != VALUE_NIL);
  return loader_succeeded(&loader, "the file is damaged: a row cannot be read", problem);
}
