#include "lift/library.h"

#include <math.h>
#include <stdio.h>

#include "lift/scalar_text.h"

typedef struct Builtin Builtin;

struct Builtin {
  const char *name;
  void (*translate)(Call *call, const Builtin *builtin);
  OpCode code;
  uint32_t least, most; /* arguments; with a simple one, `most` is also the operation's inputs */
  bool needs_locale;
  RealFunction real;
};

enum { MOST_ARGUMENTS = 32 };

static Builder *builder_of(const Call *call) {
  return &call->compiler->builder;
}

static Slot argument(const Call *call, uint32_t number) {
  return number < call->path.count ? symbol_slot(call->compiler, call->path.values[number])
                                   : builder_of(call)->nil;
}

static const Value *known_argument(const Call *call, uint32_t number) {
  return builder_known(builder_of(call), argument(call, number));
}

static void give(Call *call, const Slot *slots, uint32_t count) {
  Symbol *results = compiler_alloc(call->compiler, count * sizeof *results);
  for (uint32_t i = 0; results != NULL && i < count; i++)
    results[i] = symbol_of(slots[i]);
  call->path.values = results;
  call->path.count = results == NULL ? 0 : count;
}

static void give_one(Call *call, Slot slot) {
  give(call, &slot, 1);
}

static void require(const Call *call, Assumption assumption) {
  Builder *builder = builder_of(call);
  if (!builder->host->assume(builder->host, assumption))
    builder_refuse(builder, assumption == ASSUME_C_LOCALE ? "handles text in a locale other than C"
                                                          : "a basic type has its own __tostring");
}

static void call_simply(Call *call, const Builtin *builtin) {
  Slot inputs[] = {argument(call, 0), argument(call, 1), argument(call, 2)};
  Op op = {builtin->code, call->path.lanes, (uint16_t)builtin->most, inputs,
           .data = &builtin->real};
  give_one(call, builder_add(builder_of(call), op));
}

static void call_extreme(Call *call, const Builtin *builtin) {
  Slot best = argument(call, 0);
  for (uint32_t i = call->path.count > 1; i < call->path.count; i++)
    best = BUILD(builder_of(call), builtin->code, call->path.lanes, best, argument(call, i));
  give_one(call, best);
}

static void call_modf(Call *call, const Builtin *builtin) {
  Slot parts[] = {BUILD(builder_of(call), builtin->code, call->path.lanes, argument(call, 0)), 0};
  parts[1] = BUILD(builder_of(call), OP_FRACTION, call->path.lanes, argument(call, 0));
  give(call, parts, 2);
}

static void call_len(Call *call, const Builtin *builtin) {
  Slot text = BUILD(builder_of(call), OP_NEED_TEXT, call->path.lanes, argument(call, 0));
  give_one(call, BUILD(builder_of(call), builtin->code, call->path.lanes, text));
}

static void call_tostring(Call *call, const Builtin *builtin) {
  require(call, ASSUME_PLAIN_TOSTRING);
  call_simply(call, builtin);
}

static void call_coalesce(Call *call, const Builtin *builtin) {
  for (uint32_t i = 0; i < call->path.count; i++) {
    if (call->path.values[i].table != NO_TABLE)
      builder_refuse(builder_of(call), "gives weir.coalesce a table");
  }
  call_simply(call, builtin);
}

/* The lanes that get here exit, and Lua raises the error. */
static void call_error(Call *call, const Builtin *builtin) {
  BUILD(builder_of(call), builtin->code, call->path.lanes, builder_of(call)->nil);
  call->path.lanes = SLOT_NONE;
}

static void call_assert(Call *call, const Builtin *builtin) {
  Slot condition = argument(call, 0), outcomes[2];
  path_test(call->compiler, call->path.lanes, (Op){OP_IS_TRUE, .count = 1, .inputs = &condition},
            outcomes);
  call->path.lanes = outcomes[1];
  if (outcomes[1] != SLOT_NONE)
    call_error(call, builtin);
  call->path.lanes = outcomes[0];
}

/* Patterns */

/* The text that a pattern stands for, if it has nothing special but anchors and escaped marks. */
static Slot literal_of(const Call *call, const Value *pattern, int64_t *anchors) {
  Builder *builder = builder_of(call);
  bool is_literal = pattern != NULL && pattern->type == VALUE_TEXT;
  char *bytes = is_literal ? builder_alloc(builder, pattern->length) : NULL;
  size_t length = 0;
  for (uint32_t at = 0; bytes != NULL && is_literal && at < pattern->length; at++) {
    char byte = pattern->as.bytes[at];
    bool is_last = at + 1 == pattern->length;
    if (byte == '%' && !is_last && is_one_of(pattern->as.bytes[at + 1], "^$()%.[]*+-?/_@:,"))
      bytes[length++] = pattern->as.bytes[++at];
    else if ((byte == '^' && at == 0) || (byte == '$' && is_last))
      *anchors |= byte == '^' ? ANCHOR_START : ANCHOR_END;
    else if (is_one_of(byte, "^$()%.[]*+-?"))
      is_literal = false;
    else
      bytes[length++] = byte;
  }
  if (!is_literal)
    builder_refuse(builder, "matches a pattern that is not plain text");
  return builder_constant(builder, value_text((Text){bytes, length}));
}

static bool is_trimming(const Value *pattern) {
  return pattern != NULL && pattern->type == VALUE_TEXT &&
         text_equal(value_as_text(*pattern), text_of("^%s*(.-)%s*$"));
}

static void call_search(Call *call, const Builtin *builtin) {
  Builder *builder = builder_of(call);
  const Value *start = known_argument(call, 2), *plain = known_argument(call, 3);
  bool is_find = builtin->code == OP_FOUND_END;
  if (start == NULL || plain == NULL ||
      !(start->type == VALUE_NIL || value_equal(*start, value_integer(1))))
    builder_refuse(builder, "calls %s with a starting point", builtin->name);
  else if (is_find && call->wanted == ALL_RESULTS)
    builder_refuse(builder, "passes on all results of %s, whose number varies", builtin->name);
  if (builder->is_refused || plain == NULL)
    return;
  if (!is_find && is_trimming(known_argument(call, 1))) {
    require(call, ASSUME_C_LOCALE);
    give_one(call, BUILD(builder, OP_TRIM, call->path.lanes, argument(call, 0)));
    return;
  }
  Op find = {OP_FIND, call->path.lanes, 2, .constant = value_integer(0)};
  Slot inputs[] = {argument(call, 0), argument(call, 1)}, results[2];
  if (!value_says_yes(*plain) && plain->type != VALUE_NULL)
    inputs[1] = literal_of(call, known_argument(call, 1), &find.constant.as.integer);
  find.inputs = inputs;
  results[0] = results[1] = builder_add(builder, find);
  if (!is_find || call->wanted > 1)
    results[1] = BUILD(builder, builtin->code, call->path.lanes, results[0], inputs[1]);
  give(call, results + !is_find, is_find ? 2 : 1);
}

/* string.format */

static size_t skip_some(Text text, size_t at, const char *set, size_t most) {
  for (; most > 0 && at < text.length && is_one_of(text.bytes[at], set); most--)
    at++;
  return at;
}

/* Translates the directive at the front of `*rest`, and moves past it. */
static Slot format_one(Call *call, Text *rest, Slot value) {
  Builder *builder = builder_of(call);
  size_t end = skip_some(*rest, 1, "-+0", 1);
  if (skip_some(*rest, end, "0", 1) == end)
    end = skip_some(*rest, end, "0123456789", 2);
  if (skip_some(*rest, end, ".", 1) > end)
    end = skip_some(*rest, end + 1, "0123456789", 2);
  char conversion = (char)(end < rest->length ? rest->bytes[end] : 0);
  char *directive = builder_alloc(builder, end + sizeof "lld");
  if (!is_one_of(conversion, end == 1 ? "sdfge" : "dfge"))
    builder_refuse(builder, "formats with %s", text_excerpt(*rest).string);
  if (builder->is_refused)
    return builder->nil;
  (void)sprintf(directive, "%.*s%s%c", (int)end, rest->bytes, conversion == 'd' ? "ll" : "",
                conversion);
  *rest = (Text){rest->bytes + end + 1, rest->length - end - 1};
  if (conversion == 's')
    require(call, ASSUME_PLAIN_TOSTRING);
  return builder_add(builder, (Op){conversion == 's' ? OP_TO_STRING : OP_FORMAT, call->path.lanes,
                                   1, &value, .data = directive});
}

static void call_format(Call *call, const Builtin *builtin) {
  Builder *builder = builder_of(call);
  const Value *format = known_argument(call, 0);
  if (format == NULL || format->type != VALUE_TEXT) {
    builder_refuse(builder, "calls %s with a computed format", builtin->name);
    return;
  }
  Slot result = format->length == 0 ? argument(call, 0) : SLOT_NONE;
  uint32_t next = 1;
  for (Text rest = value_as_text(*format); rest.length > 0 && !builder->is_refused;) {
    const char *mark = memchr(rest.bytes, '%', rest.length);
    bool is_escape = mark == rest.bytes && rest.length > 1 && mark[1] == '%';
    size_t plain = is_escape ? 1 : mark == NULL ? rest.length : (size_t)(mark - rest.bytes);
    if (plain == 0 && next == call->path.count)
      builder_refuse(builder, "gives %s too few arguments", builtin->name);
    Slot piece = plain > 0 ? builder_constant(builder, value_text((Text){rest.bytes, plain}))
                           : format_one(call, &rest, argument(call, next++));
    rest = (Text){rest.bytes + plain + is_escape, rest.length - plain - is_escape};
    result = result == SLOT_NONE ? piece
                                 : BUILD(builder, builtin->code, call->path.lanes, result, piece);
  }
  give_one(call, result);
}

static const Builtin BUILTINS[] = {
    {"math.abs", call_simply, OP_ABS, 1, 1, false, NULL},
    {"math.acos", call_simply, OP_REAL, 1, 1, false, acos},
    {"math.asin", call_simply, OP_REAL, 1, 1, false, asin},
    {"math.atan", call_simply, OP_ATAN, 1, 2, false, NULL},
    {"math.ceil", call_simply, OP_CEIL, 1, 1, false, NULL},
    {"math.cos", call_simply, OP_REAL, 1, 1, false, cos},
    {"math.exp", call_simply, OP_REAL, 1, 1, false, exp},
    {"math.floor", call_simply, OP_FLOOR, 1, 1, false, NULL},
    {"math.fmod", call_simply, OP_FMOD, 2, 2, false, NULL},
    {"math.log", call_simply, OP_LOG, 1, 2, false, NULL},
    {"math.max", call_extreme, OP_MAX, 1, MOST_ARGUMENTS, false, NULL},
    {"math.min", call_extreme, OP_MIN, 1, MOST_ARGUMENTS, false, NULL},
    {"math.modf", call_modf, OP_WHOLE, 1, 1, false, NULL},
    {"math.sin", call_simply, OP_REAL, 1, 1, false, sin},
    {"math.sqrt", call_simply, OP_REAL, 1, 1, false, sqrt},
    {"math.tan", call_simply, OP_REAL, 1, 1, false, tan},
    {"math.tointeger", call_simply, OP_TO_INTEGER, 1, 1, false, NULL},
    {"math.type", call_simply, OP_NUMBER_TYPE, 1, 1, false, NULL},
    {"string.byte", call_simply, OP_BYTE, 1, 2, false, NULL},
    {"string.find", call_search, OP_FOUND_END, 2, 4, false, NULL},
    {"string.format", call_format, OP_CONCAT, 1, MOST_ARGUMENTS, true, NULL},
    {"string.len", call_len, OP_LENGTH, 1, 1, false, NULL},
    {"string.lower", call_simply, OP_LOWER, 1, 1, true, NULL},
    {"string.match", call_search, OP_FOUND_TEXT, 2, 3, false, NULL},
    {"string.sub", call_simply, OP_SUB, 2, 3, false, NULL},
    {"string.upper", call_simply, OP_UPPER, 1, 1, true, NULL},
    {"assert", call_assert, OP_EXIT, 1, MOST_ARGUMENTS, false, NULL},
    {"error", call_error, OP_EXIT, 0, MOST_ARGUMENTS, false, NULL},
    {"tonumber", call_simply, OP_TO_NUMBER, 1, 1, true, NULL},
    {"tostring", call_tostring, OP_TO_STRING, 1, 1, true, NULL},
    {"type", call_simply, OP_TYPE, 1, 1, false, NULL},
    {"weir.coalesce", call_coalesce, OP_COALESCE, 0, 2, false, NULL},
};

const char *library_name(int builtin) {
  return (size_t)builtin < sizeof BUILTINS / sizeof *BUILTINS ? BUILTINS[builtin].name : NULL;
}

void library_translate(Call *call, int builtin) {
  const Builtin *own = &BUILTINS[builtin];
  if (call->path.count < own->least || call->path.count > own->most)
    builder_refuse(builder_of(call), "calls %s with %u arguments", own->name, call->path.count);
  if (own->needs_locale)
    require(call, ASSUME_C_LOCALE);
  if (!builder_of(call)->is_refused)
    own->translate(call, own);
}
