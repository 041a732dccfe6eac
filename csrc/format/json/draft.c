#include "format/json/draft.h"

#include "base/number.h"
#include "base/utf8.h"

/* Escapes */

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES = 0x400, UNIT_LENGTH = 6 };

static int hex_digit(char byte) {
  if (is_digit(byte))
    return byte - '0';
  int lower = byte | ('a' - 'A');
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Reads `\uXXXX`, and nothing past the first byte that does not fit. */
static bool read_unit(const char *at, uint32_t *unit) {
  if (at[0] != '\\' || at[1] != 'u')
    return false;
  *unit = 0;
  for (int i = 2; i < UNIT_LENGTH; i++) {
    int digit = hex_digit(at[i]);
    if (digit < 0)
      return false;
    *unit = *unit * 16 + (uint32_t)digit;
  }
  return true;
}

static EscapeStatus read_code_point(const char **at, uint32_t *point) {
  if (!read_unit(*at, point))
    return ESCAPE_MALFORMED;
  if (*point - HIGH_SURROGATE < 2 * SURROGATES) {
    uint32_t low = 0;
    if (*point >= LOW_SURROGATE || !read_unit(*at + UNIT_LENGTH, &low) ||
        low - LOW_SURROGATE >= SURROGATES)
      return ESCAPE_HALF_A_PAIR;
    *point = 0x10000 + (*point - HIGH_SURROGATE) * SURROGATES + (low - LOW_SURROGATE);
    *at += UNIT_LENGTH;
  }
  *at += UNIT_LENGTH;
  return ESCAPE_OK;
}

EscapeStatus json_read_escape(const char **at, uint32_t *point) {
  static const unsigned char meanings[256] = {
      ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
      ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
  };
  *point = meanings[(unsigned char)(*at)[1]];
  if (*point == 0)
    return read_code_point(at, point);
  *at += 2;
  return ESCAPE_OK;
}

/* No character is longer than its escape, so the writing never overtakes the reading. */
static Text unescape_in_place(Text text) {
  char *out = (char *)text.bytes;
  for (const char *at = text.bytes, *end = at + text.length; at < end;) {
    uint32_t point = 0;
    if (*at == '\\' && json_read_escape(&at, &point) == ESCAPE_OK)
      out += utf8_encode(point, out);
    else
      *out++ = *at++;
  }
  return (Text){text.bytes, (size_t)(out - text.bytes)};
}

/* Finishing */

static void finish_all(const Value *drafts, uint32_t count) {
  Value *values = (Value *)drafts;
  for (uint32_t i = 0; i < count; i++)
    values[i] = json_finish(drafts[i]);
}

Value json_finish(Value draft) {
  int64_t integer = 0;
  double real = 0;
  switch (draft.type) {
  case DRAFT_INTEGER:
    (void)number_parse_integer(value_as_text(draft), &integer);
    return value_integer(integer);
  case DRAFT_FLOAT:
    (void)number_parse_float(value_as_text(draft), &real);
    return value_float(real);
  case DRAFT_ESCAPED:
    return value_text(unescape_in_place(value_as_text(draft)));
  case VALUE_ARRAY:
    finish_all(draft.as.items, draft.length);
    return draft;
  case VALUE_RECORD:
    finish_all(draft.as.record->cells, draft.as.record->shape->count);
    return draft;
  default:
    return draft;
  }
}

/* Batches */

static void decode_field(Column *column) {
  const Drafts *drafts = column->source;
  for (uint32_t lane = 0; lane < drafts->count; lane++) {
    Value draft = drafts->items[lane].as.record->cells[column->number];
    column->cells[lane] = draft.type <= VALUE_TEXT ? draft : json_finish(draft);
  }
}

static void decode_items(Column *column) {
  const Drafts *drafts = column->source;
  for (uint32_t lane = 0; lane < drafts->count; lane++)
    column->cells[lane] = json_finish(drafts->items[lane]);
}

bool drafts_open(Drafts *drafts, Arena *arena) {
  *drafts = (Drafts){.items = ARENA_NEW(arena, Value, BATCH_LANES),
                     .lines = ARENA_NEW(arena, uint32_t, BATCH_LANES)};
  return drafts->items != NULL && drafts->lines != NULL;
}

bool drafts_to_batch(const Drafts *drafts, Arena *arena, Batch *batch) {
  const Shape *shape = drafts->shape != NULL && drafts->shape->count > 0 ? drafts->shape : NULL;
  const Drafts *source = arena_copy(arena, drafts, sizeof *drafts);
  if (source == NULL || !batch_new(batch, arena, shape, drafts->count))
    return false;
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    Column *column = batch->columns[i];
    column->decode = shape == NULL ? decode_items : decode_field;
    column->source = source;
    column->number = i;
  }
  batch->origin.lines = drafts->lines;
  return true;
}
