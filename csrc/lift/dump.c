#include "lift/dump.h"

enum { TAG_NIL = 0, TAG_FALSE = 1, TAG_TRUE = 17, TAG_INTEGER = 3, TAG_FLOAT = 19 };
enum { TAG_SHORT_STRING = 4, TAG_LONG_STRING = 20 };
enum { INSTRUCTION_BYTES = 4, ABSOLUTE_LINE = -0x80 };

/* After a failure every read gives zeros, so it is enough to look at the end. */
typedef struct Cursor {
  Text rest;
  bool failed;
  Arena *arena;
} Cursor;

static Text take_bytes(Cursor *cursor, size_t length) {
  cursor->failed = cursor->failed || length > cursor->rest.length;
  Text taken = {cursor->rest.bytes, cursor->failed ? 0 : length};
  cursor->rest = (Text){taken.bytes + taken.length, cursor->rest.length - taken.length};
  return taken;
}

static uint32_t take_byte(Cursor *cursor) {
  Text byte = take_bytes(cursor, 1);
  return byte.length == 0 ? 0 : (unsigned char)byte.bytes[0];
}

/* Seven bits a byte, the highest first; the last byte has its top bit set. */
static uint32_t take_number(Cursor *cursor) {
  uint32_t number = 0, byte = 0;
  while (byte < 0x80 && !cursor->failed) {
    cursor->failed = number > INT32_MAX >> 7;
    byte = take_byte(cursor);
    number = number << 7 | (byte & 0x7F);
  }
  return cursor->failed ? 0 : number;
}

/* A count of things that take a byte or more each. */
static uint32_t take_count(Cursor *cursor) {
  uint32_t count = take_number(cursor);
  cursor->failed = cursor->failed || count > cursor->rest.length;
  return cursor->failed ? 0 : count;
}

static Text take_string(Cursor *cursor) {
  uint32_t size = take_number(cursor);
  return take_bytes(cursor, size == 0 ? 0 : size - 1);
}

static Value take_word(Cursor *cursor, ValueType type) {
  Value value = {.type = type};
  Text bytes = take_bytes(cursor, sizeof value.as);
  if (!cursor->failed)
    memcpy(&value.as, bytes.bytes, sizeof value.as);
  return value;
}

static Value take_constant(Cursor *cursor) {
  uint32_t tag = take_byte(cursor);
  if (tag == TAG_INTEGER || tag == TAG_FLOAT)
    return take_word(cursor, tag == TAG_INTEGER ? VALUE_INTEGER : VALUE_FLOAT);
  if (tag == TAG_SHORT_STRING || tag == TAG_LONG_STRING)
    return value_text(take_string(cursor));
  cursor->failed = cursor->failed || (tag != TAG_NIL && tag != TAG_FALSE && tag != TAG_TRUE);
  return tag == TAG_NIL ? value_nil() : value_boolean(tag == TAG_TRUE);
}

static void *allocate(Cursor *cursor, size_t size) {
  void *memory = cursor->failed ? NULL : arena_alloc(cursor->arena, size);
  cursor->failed = memory == NULL;
  return memory;
}

static void take_lines(Cursor *cursor, Prototype *prototype, int64_t line) {
  Text steps = take_bytes(cursor, take_count(cursor));
  uint32_t absolutes = take_count(cursor);
  int64_t *lines = allocate(cursor, prototype->length * sizeof *lines);
  for (uint32_t at = 0; lines != NULL && at < prototype->length; at++) {
    int step = at < steps.length ? (int)((unsigned char)steps.bytes[at] ^ 0x80) - 0x80 : 0;
    line += step;
    if (step == ABSOLUTE_LINE && absolutes > 0) {
      absolutes--;
      take_number(cursor);
      line = take_number(cursor);
    }
    lines[at] = steps.length > 0 ? line : 0;
  }
  cursor->failed = cursor->failed || absolutes > 0;
  prototype->lines = lines;
}

static void pass_names(Cursor *cursor) {
  for (uint32_t locals = take_count(cursor); locals > 0; locals--) {
    take_string(cursor);
    take_number(cursor);
    take_number(cursor);
  }
  for (uint32_t upvalues = take_count(cursor); upvalues > 0; upvalues--)
    take_string(cursor);
}

static void take_function(Cursor *cursor, Prototype *prototype, int depth) {
  cursor->failed = cursor->failed || depth > VALUE_MAX_DEPTH;
  take_string(cursor);
  uint32_t first_line = take_number(cursor);
  take_number(cursor);
  prototype->parameters = take_byte(cursor);
  prototype->is_vararg = take_byte(cursor) != 0;
  prototype->registers = take_byte(cursor);
  prototype->length = take_count(cursor);
  prototype->code = take_bytes(cursor, (size_t)prototype->length * INSTRUCTION_BYTES).bytes;
  prototype->constant_count = take_count(cursor);
  Value *constants = allocate(cursor, prototype->constant_count * sizeof *constants);
  for (uint32_t i = 0; constants != NULL && i < prototype->constant_count; i++)
    constants[i] = take_constant(cursor);
  prototype->constants = constants;
  prototype->upvalues = take_count(cursor);
  prototype->captures = take_bytes(cursor, (size_t)prototype->upvalues * CAPTURE_BYTES).bytes;
  prototype->inner_count = take_count(cursor);
  Prototype *inner = allocate(cursor, prototype->inner_count * sizeof *inner);
  for (uint32_t i = 0; !cursor->failed && i < prototype->inner_count; i++)
    take_function(cursor, &inner[i], depth + 1);
  prototype->inner = inner;
  take_lines(cursor, prototype, first_line);
  pass_names(cursor);
}

bool dump_read(Text dump, Arena *arena, Prototype *prototype) {
  static const char header[] = "\x1BLua\x54\x00\x19\x93\r\n\x1A\n\x04\x08\x08";
  Cursor cursor = {dump, false, arena};
  if (!text_equal(take_bytes(&cursor, sizeof header - 1), (Text){header, sizeof header - 1}) ||
      take_word(&cursor, VALUE_INTEGER).as.integer != 0x5678 ||
      take_word(&cursor, VALUE_FLOAT).as.real != 370.5)
    return false;
  take_byte(&cursor);
  take_function(&cursor, prototype, 0);
  return !cursor.failed && cursor.rest.length == 0;
}

RawInstruction dump_instruction(const Prototype *prototype, uint32_t at) {
  uint32_t word = 0;
  memcpy(&word, prototype->code + (size_t)at * INSTRUCTION_BYTES, sizeof word);
  uint32_t b = word >> 16 & 0xFF, c = word >> 24, bx = word >> 15;
  return (RawInstruction){.opcode = (Opcode)(word & 0x7F),
                          .a = word >> 7 & 0xFF,
                          .b = b,
                          .c = c,
                          .bx = bx,
                          .k = (bx & 1) != 0,
                          .signed_b = (int32_t)b - 0x7F,
                          .signed_c = (int32_t)c - 0x7F,
                          .signed_bx = (int32_t)bx - 0xFFFF,
                          .jump = (int32_t)(word >> 7) - 0xFFFFFF};
}
