/*
 * A JSON document, item by item. The end of an item is found first, by quotes and brackets alone,
 * in a search that can stop and go on wherever the bytes run out; then the item is parsed.
 */

#include "base/hash.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/json/decoders.h"
#include "format/json/report.h"
#include "format/json/walk.h"

typedef enum Position {
  BEFORE_DOCUMENT,
  BEFORE_FIRST_ELEMENT,
  BEFORE_ELEMENT,
  AFTER_ELEMENT,
  AFTER_DOCUMENT,
} Position;

/* The search for the end of the item at the front. */
typedef struct Search {
  size_t length; /* so far; past the input if that ends at a backslash */
  size_t depth;
  bool in_string;
} Search;

typedef struct JsonDocument {
  Decoder decoder;
  size_t max_row;
  Position position;
  JsonPlace place; /* of the front; its line counts from the start of this call */
  Search search;
  JsonParser parser;
  JsonWalk walk;   /* with an empty path if there is none */
  bool is_walking; /* the front is outside the value at that path */
} JsonDocument;

/* Finding the end of an item */

/* A number or a word; its first byte may be anything, which the parser will then refuse. */
static bool search_word(Search *search, Text text) {
  if (search->length == 0)
    search->length = 1;
  for (; search->length < text.length; search->length++) {
    char byte = text.bytes[search->length];
    if ((unsigned char)byte <= ' ' || byte == ',' || byte == ']' || byte == '}')
      return true;
  }
  return false;
}

/* A string that breaks off at a control character ends the item, so that it is refused at once. */
static bool search_nested(Search *search, Text text, JsonStringScan *scan) {
  const char *at = text.bytes + search->length, *end = text.bytes + text.length;
  size_t depth = search->depth;
  bool in_string = search->in_string, found = false;
  while (!found && at < end) {
    if (in_string && (at = scan(at, end)) >= end) {
      at = end;
      break;
    }
    char byte = *at++;
    if (byte == '"') {
      in_string = !in_string;
      found = !in_string && depth == 0;
    } else if (in_string) {
      at += byte == '\\';
      found = (unsigned char)byte < ' ';
    } else if (byte == '{' || byte == '[') {
      depth++;
    } else if (byte == '}' || byte == ']') {
      found = --depth == 0;
    }
  }
  *search = (Search){(size_t)(at - text.bytes), depth, in_string};
  return found;
}

/* Whether the item at the front of `text` is whole. Either way, `*item` is what there is of it. */
static bool find_item(JsonDocument *document, Text text, Text *item) {
  Search *search = &document->search;
  char first = text.bytes[0];
  bool found = first == '{' || first == '[' || first == '"'
                   ? search_nested(search, text, document->parser.scan)
                   : search_word(search, text);
  *item = (Text){text.bytes, found ? search->length : text.length};
  return found;
}

/* Moving through the document */

static void advance(JsonDocument *document, Text *rest, size_t length) {
  json_place_advance(&document->place, (Text){rest->bytes, length});
  *rest = text_after(*rest, length);
}

/* Takes a byte that stands between items, if this is one. */
static bool take_punctuation(Position *position, char byte) {
  if (byte == '[' && *position == BEFORE_DOCUMENT)
    *position = BEFORE_FIRST_ELEMENT;
  else if (byte == ',' && *position == AFTER_ELEMENT)
    *position = BEFORE_ELEMENT;
  else if (byte == ']' && (*position == BEFORE_FIRST_ELEMENT || *position == AFTER_ELEMENT))
    *position = AFTER_DOCUMENT;
  else
    return json_is_space(byte);
  return true;
}

/* Whether an item starts at the new front. */
static bool move_to_item(JsonDocument *document, Text *rest) {
  size_t length = 0;
  while (length < rest->length && take_punctuation(&document->position, rest->bytes[length]))
    length++;
  advance(document, rest, length);
  return rest->length > 0 && document->position < AFTER_ELEMENT;
}

static void pass_item(JsonDocument *document, Text *rest, size_t length) {
  advance(document, rest, length);
  document->search = (Search){0};
  document->position = document->position == BEFORE_DOCUMENT ? AFTER_DOCUMENT : AFTER_ELEMENT;
}

/* Where no item starts, and none is waiting to be delivered. */
static DecodeStatus stop_between_items(JsonDocument *document, Text rest, bool last,
                                       Decoded *decoded) {
  static const char *const wanted[] = {
      [BEFORE_DOCUMENT] = "a value",
      [BEFORE_FIRST_ELEMENT] = "a value or \"]\"",
      [BEFORE_ELEMENT] = "a value",
      [AFTER_ELEMENT] = "\",\" or \"]\"",
      [AFTER_DOCUMENT] = "the end of the document (weir.jsonl reads a value a line)",
  };
  if (document->position == AFTER_DOCUMENT && document->walk.path.length > 0) {
    document->is_walking = true;
    json_walk_pass(&document->walk, value_nil());
  }
  if (document->is_walking || (rest.length == 0 && (!last || document->position == AFTER_DOCUMENT)))
    return DECODE_MORE;
  Text found = {rest.bytes, rest.length > 0}; /* more might not have arrived */
  json_expected(&document->parser, wanted[document->position], found);
  return json_report_fault(&document->parser, found, document->place, decoded);
}

static bool parse_item(JsonParser *parser, Text item, Value *draft) {
  const char *at = json_parse(parser, item, draft), *end = item.bytes + item.length;
  if (at != NULL && at < end)
    at = json_expected(parser, "the end of the value", (Text){at, (size_t)(end - at)});
  return at != NULL;
}

static DecodeStatus refuse_item(JsonDocument *document, Text *rest, Text item, Decoded *decoded) {
  if (item.length > document->max_row)
    return decoder_refuse_long_row(decoded, document->max_row, document->place.line);
  DecodeStatus status = json_report_fault(&document->parser, item, document->place, decoded);
  pass_item(document, rest, item.length);
  return status;
}

static bool is_no_list(const JsonDocument *document, Value draft) {
  return draft.type == VALUE_NULL && document->position == BEFORE_DOCUMENT &&
         document->walk.path.length > 0;
}

static DecodeStatus take_items(JsonDocument *document, Text *rest, bool last, Arena *arena,
                               Decoded *decoded) {
  Drafts drafts;
  if (!drafts_open(&drafts, arena))
    return json_report_no_memory(decoded);
  while (drafts.count < BATCH_LANES) {
    if (!move_to_item(document, rest)) {
      if (drafts.count == 0)
        return stop_between_items(document, *rest, last, decoded);
      break;
    }
    Text item;
    bool whole = find_item(document, *rest, &item), fits = item.length <= document->max_row;
    if (fits && !whole && !last)
      break;
    if (fits && !whole && !json_terminate(&document->parser, &item))
      return json_report_no_memory(decoded);
    Value draft;
    bool parsed = fits && parse_item(&document->parser, item, &draft);
    if (!parsed && drafts.count == 0)
      return refuse_item(document, rest, item, decoded);
    if (!parsed ||
        !(is_no_list(document, draft) || drafts_add(&drafts, draft, document->place.line))) {
      document->search = (Search){0};
      break;
    }
    pass_item(document, rest, item.length);
  }
  return json_report_drafts(&drafts, arena, decoded);
}

/* Outside the value at the path */

/* Leaves `*rest` as it is if the token is not whole. No number is too large to be passed over. */
static DecodeStatus pass_token(JsonDocument *document, Text *rest, bool last, Decoded *decoded) {
  JsonParser *parser = &document->parser;
  Text token;
  Value draft = value_nil();
  bool whole = find_item(document, *rest, &token);
  if (token.length > document->max_row)
    return decoder_refuse_long_row(decoded, document->max_row, document->place.line);
  if (!whole && !last)
    return DECODE_MORE;
  if (!whole && !json_terminate(parser, &token))
    return json_report_no_memory(decoded);
  bool parsed = parse_item(parser, token, &draft);
  if (!parsed && parser->fault != JSON_UNFIT)
    return json_report_fault(parser, token, document->place, decoded);
  json_walk_pass(&document->walk, parsed ? json_finish(draft) : value_nil());
  advance(document, rest, token.length);
  document->search = (Search){0};
  return DECODE_MORE;
}

/* Where neither a token starts, nor the first value at the path. */
static DecodeStatus stop_walking(JsonDocument *document, WalkStep step, Text rest,
                                 Decoded *decoded) {
  const JsonWalk *walk = &document->walk;
  Text found = {rest.bytes, rest.length > 0};
  if (step == STEP_TOO_DEEP) {
    problem_set(&decoded->problem, PROBLEM_LIMIT, "more than %d levels of nesting",
                VALUE_MAX_DEPTH);
  } else if (step == STEP_TARGET) {
    problem_set(&decoded->problem, PROBLEM_DATA, "there is a second value at %s",
                text_excerpt(walk->path).string);
  } else if (step == STEP_WRONG || walk->state != WALK_END) {
    json_expected(&document->parser, json_walk_wanted(walk), found);
    return json_report_fault(&document->parser, found, document->place, decoded);
  } else if (!walk->has_found) {
    json_walk_refuse_path(walk, &decoded->problem);
  } else {
    return DECODE_MORE;
  }
  decoded->problem.line = document->place.line;
  return DECODE_FAILED;
}

static DecodeStatus walk_on(JsonDocument *document, Text *rest, bool last, Decoded *decoded) {
  for (;;) {
    WalkStep step = STEP_TAKEN;
    size_t length = 0;
    while (length < rest->length &&
           (step = json_walk_take(&document->walk, rest->bytes[length])) == STEP_TAKEN)
      length++;
    advance(document, rest, length);
    document->is_walking = step != STEP_TARGET || document->walk.has_found;
    if (!document->is_walking || (step == STEP_TAKEN && !last))
      return DECODE_MORE;
    if (step != STEP_TOKEN)
      return stop_walking(document, step, *rest, decoded);
    length = rest->length;
    DecodeStatus status = pass_token(document, rest, last, decoded);
    if (rest->length == length)
      return status;
  }
}

static DecodeStatus read_on(JsonDocument *document, Text *rest, bool last, Arena *arena,
                            Decoded *decoded) {
  DecodeStatus status = document->is_walking ? walk_on(document, rest, last, decoded) : DECODE_MORE;
  if (document->is_walking)
    return status;
  status = take_items(document, rest, last, arena, decoded);
  return document->is_walking ? walk_on(document, rest, last, decoded) : status;
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  JsonDocument *document = (JsonDocument *)decoder;
  json_parser_restart(&document->parser, arena);
  document->place.line = 0;
  Text rest = input;
  DecodeStatus status = read_on(document, &rest, last, arena, decoded);
  decoded->consumed = input.length - rest.length;
  decoded->lines = document->place.line;
  return status;
}

static void free_decoder(Decoder *decoder) {
  json_parser_free(&((JsonDocument *)decoder)->parser);
  memory_free(decoder);
}

Decoder *json_document_decoder_new(Text path, size_t max_row, bool takes_nan) {
  static const DecoderClass class = {.decode = decode, .free = free_decoder};
  JsonDocument *document = memory_alloc(sizeof *document);
  if (document != NULL) {
    *document =
        (JsonDocument){.decoder = {&class}, .max_row = max_row, .is_walking = path.length > 0};
    json_walk_start(&document->walk, path);
    json_parser_open(&document->parser, JSON_DOCUMENT, takes_nan, hash_new_seed());
  }
  return (Decoder *)document;
}

/* A text that is all there */

static bool parse_whole_text(JsonParser *parser, Text text, Value *draft) {
  const char *at = json_parse(parser, text, draft), *end = text.bytes + text.length;
  while (at != NULL && json_is_space(*at))
    at++;
  if (at != NULL && at < end)
    at = json_expected(parser, "the end of the text", (Text){at, (size_t)(end - at)});
  return at != NULL;
}

bool json_decode(Text text, bool takes_nan, uint64_t seed, Arena *arena, Value *value,
                 Problem *problem) {
  if (text.length > VALUE_MAX_LENGTH)
    return problem_set(problem, PROBLEM_LIMIT, "the text is longer than 2 GiB");
  text_take_prefix(&text, text_of(UTF8_BYTE_ORDER_MARK));
  JsonParser parser;
  json_parser_open(&parser, JSON_VALUE, takes_nan, seed);
  json_parser_restart(&parser, arena);
  bool parsed = json_terminate(&parser, &text) && parse_whole_text(&parser, text, value);
  if (parsed)
    *value = json_finish(*value);
  else
    *problem = json_locate_fault(&parser, text, (JsonPlace){.line = 1});
  json_parser_free(&parser);
  return parsed;
}
