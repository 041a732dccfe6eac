/* From a pattern's text to its items. */
#include "pattern/items.h"

#include <assert.h>

/* Lua's matcher calls itself for each repetition and each parenthesis, and raises past this. */
enum { LUA_MOST_DEPTH = 200 };

typedef struct Parser {
  const char *at, *end;
  Pattern *pattern;
  Item *item;        /* the one being read, which has no operation yet */
  char *literal_end; /* where its next literal byte goes */
  bool item_has_edge;
  uint32_t unclosed; /* a bit for each capture */
  uint32_t depth;
} Parser;

static bool take(Parser *parser, char byte) {
  bool is_next = parser->at < parser->end && *parser->at == byte;
  parser->at += is_next;
  return is_next;
}

static void start_item(Parser *parser) {
  parser->item = &parser->pattern->items[parser->pattern->item_count++];
  *parser->item = (Item){.operation = ITEM_ACCEPT, .literal = {parser->literal_end, 0}};
  parser->item_has_edge = false;
}

static bool finish_item(Parser *parser, Operation operation) {
  if (parser->pattern->item_count == MOST_ITEMS)
    return false;
  parser->item->operation = operation;
  start_item(parser);
  return true;
}

static Edge edge_here(Parser *parser) {
  parser->item_has_edge = true;
  parser->depth++;
  return (Edge){parser->pattern->item_count - 1, (uint32_t)parser->item->literal.length};
}

static bool open_capture(Parser *parser) {
  Pattern *pattern = parser->pattern;
  if (pattern->capture_count == PATTERN_MOST_CAPTURES)
    return false;
  Edge edge = edge_here(parser);
  bool is_position = take(parser, ')');
  if (!is_position)
    parser->unclosed |= 1U << pattern->capture_count;
  pattern->captures[pattern->capture_count++] = (Capture){edge, edge, is_position};
  return true;
}

static bool close_capture(Parser *parser) {
  if (parser->unclosed == 0)
    return false;
  int innermost = 31 - __builtin_clz(parser->unclosed);
  parser->unclosed &= ~(1U << innermost);
  parser->pattern->captures[innermost].end = edge_here(parser);
  return true;
}

/* The `]` that ends a set whose members start here, or NULL. The first member may be a `]`. */
static const char *find_set_end(const char *members, const char *end) {
  for (const char *at = members; at < end; at++) {
    if (*at == ']' && at > members)
      return at;
    if (*at == '%' && ++at == end)
      break;
  }
  return NULL;
}

static ByteSet set_of_members(const char *at, const char *end) {
  ByteSet set = {0};
  while (at < end) {
    ByteSet class;
    if (*at == '%') {
      set = byte_set_union(set, byte_set_of_class(at[1], &class) ? class : byte_set_of(at[1]));
      at += 2;
    } else if (end - at > 2 && at[1] == '-') {
      for (int byte = (uint8_t)at[0]; byte <= (uint8_t)at[2]; byte++)
        byte_set_add(&set, (char)byte);
      at += 3;
    } else {
      byte_set_add(&set, *at++);
    }
  }
  return set;
}

/* Reads what follows a `[`. */
static bool read_set(Parser *parser, ByteSet *set) {
  bool is_complement = take(parser, '^');
  const char *end = find_set_end(parser->at, parser->end);
  if (end == NULL)
    return false;
  ByteSet members = set_of_members(parser->at, end);
  *set = is_complement ? byte_set_complement(members) : members;
  parser->at = end + 1;
  return true;
}

static bool repetition_is_next(const Parser *parser) {
  if (parser->at == parser->end)
    return false;
  char next = *parser->at;
  return next == '*' || next == '+' || next == '-' || next == '?';
}

/* Makes one item of `%d%d%d`. */
static bool extend_counted(Parser *parser, ByteSet set) {
  if (parser->pattern->item_count == 1 || parser->item->literal.length > 0 || parser->item_has_edge)
    return false;
  Item *previous = parser->item - 1;
  if (previous->operation != ITEM_COUNTED || memcmp(previous->set.rows, set.rows, sizeof set) != 0)
    return false;
  previous->least++;
  return true;
}

static bool add_class(Parser *parser, ByteSet set) {
  parser->item->set = set;
  if (!repetition_is_next(parser)) {
    if (extend_counted(parser, set))
      return true;
    parser->item->least = 1;
    return finish_item(parser, ITEM_COUNTED);
  }
  char sign = *parser->at++;
  parser->depth++;
  parser->item->least = sign == '+';
  return finish_item(parser, sign == '?' ? ITEM_OPTIONAL : sign == '-' ? ITEM_LAZY : ITEM_GREEDY);
}

static bool add_byte(Parser *parser, char byte) {
  if (repetition_is_next(parser))
    return add_class(parser, byte_set_of(byte));
  *parser->literal_end++ = byte;
  parser->item->literal.length++;
  return true;
}

static bool read_balanced(Parser *parser) {
  if (parser->end - parser->at < 2)
    return false;
  parser->item->open = *parser->at++;
  parser->item->close = *parser->at++;
  ByteSet brackets = byte_set_of(parser->item->open);
  byte_set_add(&brackets, parser->item->close);
  parser->item->set = byte_set_complement(brackets);
  return finish_item(parser, ITEM_BALANCED);
}

static bool add_reference(Parser *parser, int number) {
  if (number < 0 || number >= (int)parser->pattern->capture_count || parser->unclosed >> number & 1)
    return false;
  parser->item->capture = (uint8_t)number;
  return finish_item(parser, ITEM_REFERENCE);
}

/* Reads what follows a `%`. */
static bool read_escape(Parser *parser) {
  if (parser->at == parser->end)
    return false;
  char byte = *parser->at++;
  if (byte == 'b')
    return read_balanced(parser);
  if (byte == 'f')
    return take(parser, '[') && read_set(parser, &parser->item->set) &&
           finish_item(parser, ITEM_FRONTIER);
  if (is_digit(byte))
    return add_reference(parser, byte - '1');
  ByteSet class;
  return byte_set_of_class(byte, &class) ? add_class(parser, class) : add_byte(parser, byte);
}

static bool read_next(Parser *parser) {
  ByteSet set;
  char byte = *parser->at++;
  switch (byte) {
  case '(':
    return open_capture(parser);
  case ')':
    return close_capture(parser);
  case '%':
    return read_escape(parser);
  case '[':
    return read_set(parser, &set) && add_class(parser, set);
  case '.':
    return add_class(parser, byte_set_full());
  default:
    if (byte != '$' || parser->at < parser->end)
      return add_byte(parser, byte);
    parser->item->operation = ITEM_END;
    return true;
  }
}

/* Copies a pattern from the parser's stack, so that it takes no more room than it needs. */
static const Pattern *keep(const Pattern *draft, Arena *arena) {
  Pattern *pattern = arena_copy(arena, draft, sizeof *draft);
  if (pattern == NULL)
    return NULL;
  pattern->items = arena_copy(arena, draft->items, draft->item_count * sizeof(Item));
  pattern->captures = arena_copy(arena, draft->captures, draft->capture_count * sizeof(Capture));
  if (pattern->items == NULL || pattern->captures == NULL)
    return NULL;
  pattern_plan(pattern);
  return pattern;
}

const Pattern *pattern_compile(Text source, bool may_anchor, Arena *arena) {
  Item items[MOST_ITEMS];
  Capture captures[PATTERN_MOST_CAPTURES];
  Pattern draft = {.items = items, .captures = captures};
  char *literals = source.length < UINT32_MAX ? arena_alloc(arena, source.length) : NULL;
  if (literals == NULL)
    return NULL;
  const char *start = source.length > 0 ? source.bytes : "";
  Parser parser = {start, start + source.length, &draft, .literal_end = literals, .depth = 1};
  draft.is_anchored = may_anchor && take(&parser, '^');
  start_item(&parser);
  while (parser.at < parser.end) {
    if (!read_next(&parser))
      return NULL;
  }
  return parser.unclosed == 0 && parser.depth <= LUA_MOST_DEPTH ? keep(&draft, arena) : NULL;
}

const Pattern *pattern_compile_plain(Text source, Arena *arena) {
  Item item = {ITEM_ACCEPT,
               .literal = {arena_copy(arena, source.bytes, source.length), source.length}};
  Pattern draft = {.items = &item, .item_count = 1};
  return item.literal.bytes != NULL ? keep(&draft, arena) : NULL;
}

bool pattern_has_specials(Text source) {
  for (size_t at = 0; at < source.length; at++) {
    if (is_one_of(source.bytes[at], "^$*+?.([%-"))
      return true;
  }
  return false;
}

uint32_t pattern_capture_count(const Pattern *pattern) {
  return pattern->capture_count;
}

bool pattern_capture_is_position(const Pattern *pattern, uint32_t number) {
  assert(number < pattern->capture_count);
  return pattern->captures[number].is_position;
}

bool pattern_is_anchored(const Pattern *pattern) {
  return pattern->is_anchored;
}
