#include "lift/compiler/library.h"

#include <math.h>

#include "lift/compiler/emit.h"
#include "lift/compiler/tables.h"
#include "lift/compiler/virtual.h"
#include "lift/machine/scalar.h"

typedef struct Builtin {
  const char *name;
  Pack (*translate)(const Call *call);
  uint32_t least; /* arguments, without which it raises */
  OpCode code;
  bool needs_locale;
  RealFunction real;
} Builtin;

static const Builtin *builtin_of(const Call *call);

/* The operation takes the first arguments, and gives the one result. */
static Pack call_simply(const Call *call) {
  const Builtin *builtin = builtin_of(call);
  Op op = {builtin->code, .count = OPERATIONS[builtin->code].inputs, .data = &builtin->real};
  Pack inputs = pack_adjust(call->compiler, &call->arguments, op.count);
  return pack_of_one(call->compiler, emit_op(call->compiler, op, inputs.values));
}

static Symbol all_arguments(const Call *call) {
  return pack_with_rest(call->compiler, &call->arguments, 0).rest;
}

/* math */

static const double PI = 3.141592653589793;

static double to_degrees(double radians) {
  return radians * (180 / PI);
}

static double to_radians(double degrees) {
  return degrees * (PI / 180);
}

static Pack call_extreme(const Call *call) {
  Compiler *compiler = call->compiler;
  OpCode code = builtin_of(call)->code;
  if (pack_has_rest(&call->arguments))
    return pack_of_one(compiler, EMIT(compiler, OP_EXTREME, all_arguments(call),
                                      symbol_known(value_boolean(code == OP_MAX))));
  Symbol best = call_argument(call, 0);
  for (uint32_t i = call->arguments.count > 1; i < call->arguments.count; i++)
    best = EMIT(compiler, code, best, call_argument(call, i));
  return pack_of_one(compiler, best);
}

static Pack call_modf(const Call *call) {
  Symbol number = call_argument(call, 0), parts[2];
  parts[0] = EMIT(call->compiler, OP_WHOLE, number);
  parts[1] = EMIT(call->compiler, OP_FRACTION, number);
  return pack_of(call->compiler, parts, 2);
}

/* string */

static Pack call_len(const Call *call) {
  Symbol text = emit_need(call->compiler, call_argument(call, 0), TYPE_TEXT);
  return pack_of_one(call->compiler, EMIT(call->compiler, OP_LENGTH, text));
}

static Pack call_byte(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 3);
  if (!symbol_is(inputs.values[2], TYPE_NIL))
    return pack_of_array(emit_op(compiler, (Op){OP_BYTES, .count = 3}, inputs.values),
                         TYPE_INTEGER);
  Symbol code = emit_op(compiler, (Op){OP_BYTE, .count = 2}, inputs.values);
  if (call->wanted == ALL_RESULTS) /* it may yet be nil in the call that follows an exit */
    emit_need(compiler, code, TYPE_INTEGER);
  return pack_of_one(compiler, code);
}

static Pack call_char(const Call *call) {
  return pack_of_one(call->compiler, EMIT(call->compiler, OP_CHARACTERS, all_arguments(call)));
}

/* Lua gives two results for text that is not valid, so such a lane exits. */
static Pack call_utf8_len(const Call *call) {
  pack_need_count(call->compiler, &call->arguments, 1, 1);
  if (call->wanted != 1 && call->wanted != ALL_RESULTS)
    compiler_refuse(call->compiler, "takes the place of a fault from utf8.len");
  return call_simply(call);
}

/* table */

static Pack call_insert(const Call *call) {
  Compiler *compiler = call->compiler;
  uint32_t count = call->arguments.count < 3 ? 2 : 3;
  pack_need_count(compiler, &call->arguments, count, count);
  Symbol table = tables_to_change(compiler, call_argument(call, 0));
  Symbol value = call_argument(call, count - 1);
  if (count == 2)
    EMIT(compiler, OP_APPEND, table, value);
  else
    EMIT(compiler, OP_INSERT, table, call_argument(call, 1), value);
  note_stored(compiler, value);
  return pack_of(compiler, NULL, 0);
}

static Pack call_remove(const Call *call) {
  Compiler *compiler = call->compiler;
  Symbol table = tables_to_change(compiler, call_argument(call, 0));
  Symbol removed = EMIT(compiler, OP_REMOVE, table, call_argument(call, 1));
  return pack_of_one(compiler, tables_describe_content(compiler, table, removed));
}

static Pack call_sort(const Call *call) {
  Compiler *compiler = call->compiler;
  if (!symbol_is(call_argument(call, 1), TYPE_NIL))
    compiler_refuse(compiler, "calls table.sort with a function");
  EMIT(compiler, OP_SORT, tables_to_change(compiler, call_argument(call, 0)));
  return pack_of(compiler, NULL, 0);
}

static Pack call_concat(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 4);
  inputs.values[0] = tables_to_read(compiler, inputs.values[0]);
  Op op = {OP_JOIN, .count = 4, .takes_text = true};
  return pack_of_one(compiler, emit_op(compiler, op, inputs.values));
}

static Pack call_unpack(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 3);
  Symbol table = inputs.values[0] = tables_to_read(compiler, inputs.values[0]);
  Symbol items = emit_op(compiler, (Op){OP_UNPACK, .count = 3}, inputs.values);
  Symbol item = tables_describe_content(compiler, table, (Symbol){.types = TYPES_ANY});
  items.is_shared = item.is_shared;
  return pack_of_array(items, item.types);
}

/* The basic functions */

static Pack call_tostring(const Call *call) {
  compiler_require(call->compiler, ASSUME_PLAIN_TOSTRING);
  return call_simply(call);
}

static Pack call_tonumber(const Call *call) {
  Symbol text = call_argument(call, 0), base = call_argument(call, 1);
  return pack_of_one(call->compiler, symbol_is(base, TYPE_NIL)
                                         ? EMIT(call->compiler, OP_TO_NUMBER, text)
                                         : EMIT(call->compiler, OP_PARSE_IN_BASE, text, base));
}

/* The lanes that get here exit, and Lua raises the error. */
static Pack call_error(const Call *call) {
  emit_end(call->compiler, BLOCK_EXIT);
  return call->arguments;
}

static Pack call_assert(const Call *call) {
  Symbol condition = emit_need(call->compiler, call_argument(call, 0), TYPES_TRUTHY);
  Pack others = pack_from(call->compiler, &call->arguments, 1);
  return pack_after(call->compiler, &condition, 1, &others);
}

static Pack call_select(const Call *call) {
  Compiler *compiler = call->compiler;
  Symbol which = call_argument(call, 0);
  Pack values = pack_from(compiler, &call->arguments, 1);
  if (symbol_is_known_as(which, TYPE_TEXT) &&
      text_equal(value_as_text(which.known), text_of("#"))) {
    Symbol count = symbol_integer(values.count);
    return pack_of_one(compiler,
                       pack_has_rest(&values)
                           ? EMIT(compiler, OP_ADD, count, EMIT(compiler, OP_LENGTH, values.rest))
                           : count);
  }
  int64_t place = symbol_is_known_as(which, TYPE_INTEGER) ? which.known.as.integer : 0;
  place += place < 0 && !pack_has_rest(&values) ? (int64_t)values.count + 1 : 0;
  if (place < 1 || place > INT32_MAX)
    compiler_refuse(compiler, "calls select with a place that is not known beforehand");
  return pack_from(compiler, &values, (uint32_t)place - 1);
}

static Pack call_ipairs(const Call *call) {
  static const Object step = {OBJECT_BUILTIN, BUILTIN_IPAIRS_STEP,
                              .name = "the iterator of ipairs"};
  return pack_of(
      call->compiler,
      SYMBOLS(symbol_known(value_opaque(&step)), call_argument(call, 0), symbol_integer(0)), 3);
}

static Pack call_ipairs_step(const Call *call) {
  Compiler *compiler = call->compiler;
  if (call->wanted == ALL_RESULTS)
    compiler_refuse(compiler, "passes on all results of the iterator of ipairs");
  Symbol last = emit_need(compiler, call_argument(call, 1), TYPE_INTEGER), results[2];
  Symbol place = symbol_narrowed(EMIT(compiler, OP_ADD, last, symbol_integer(1)), TYPE_INTEGER);
  Symbol value = results[1] = tables_get(compiler, call_argument(call, 0), place);
  if (value.types != 0 && (symbol_is(value, TYPE_NIL) || !symbol_may_be(value, TYPE_NIL))) {
    results[0] = symbol_is(value, TYPE_NIL) ? symbol_nil() : place;
    return pack_of(compiler, results, 2);
  }
  results[0] =
      symbol_narrowed(EMIT(compiler, OP_UNLESS_NIL, value, place), TYPE_INTEGER | TYPE_NIL);
  return pack_of(compiler, results, 2);
}

static Pack call_coalesce(const Call *call) {
  Pack result = call_simply(call), inputs = pack_adjust(call->compiler, &call->arguments, 2);
  unsigned types = (inputs.values[0].types & ~(TYPE_NIL | TYPE_NULL)) | inputs.values[1].types;
  result.values[0] = symbol_narrowed(result.values[0], types);
  return result;
}

/* Where the message that follows a nil may be looked at, such a lane exits. */
static Pack call_parse_time(const Call *call) {
  Pack result = call_simply(call);
  if (call->wanted != 0 && call->wanted != 1)
    result.values[0] = emit_need(call->compiler, result.values[0], TYPES_NUMBER | TYPE_NULL);
  return result;
}

static const Builtin BUILTINS[] = {
    {"math.abs", call_simply, 1, OP_ABS, false, NULL},
    {"math.acos", call_simply, 1, OP_REAL, false, acos},
    {"math.asin", call_simply, 1, OP_REAL, false, asin},
    {"math.atan", call_simply, 1, OP_ATAN, false, NULL},
    {"math.ceil", call_simply, 1, OP_CEIL, false, NULL},
    {"math.cos", call_simply, 1, OP_REAL, false, cos},
    {"math.deg", call_simply, 1, OP_REAL, false, to_degrees},
    {"math.exp", call_simply, 1, OP_REAL, false, exp},
    {"math.floor", call_simply, 1, OP_FLOOR, false, NULL},
    {"math.fmod", call_simply, 2, OP_FMOD, false, NULL},
    {"math.log", call_simply, 1, OP_LOG, false, NULL},
    {"math.max", call_extreme, 1, OP_MAX, false, NULL},
    {"math.min", call_extreme, 1, OP_MIN, false, NULL},
    {"math.modf", call_modf, 1, OP_WHOLE, false, NULL},
    {"math.rad", call_simply, 1, OP_REAL, false, to_radians},
    {"math.sin", call_simply, 1, OP_REAL, false, sin},
    {"math.sqrt", call_simply, 1, OP_REAL, false, sqrt},
    {"math.tan", call_simply, 1, OP_REAL, false, tan},
    {"math.tointeger", call_simply, 1, OP_TO_INTEGER, false, NULL},
    {"math.type", call_simply, 1, OP_NUMBER_TYPE, false, NULL},
    {"string.byte", call_byte, 1, OP_BYTE, false, NULL},
    {"string.char", call_char, 0, OP_CHARACTERS, false, NULL},
    {"string.find", library_find, 2, OP_FIND, false, NULL},
    {"string.format", library_format, 1, OP_FORMAT, true, NULL},
    {"string.gmatch", library_gmatch, 2, OP_SCAN, false, NULL},
    {"string.gsub", library_gsub, 3, OP_REPLACE, true, NULL},
    {"string.len", call_len, 1, OP_LENGTH, false, NULL},
    {"string.lower", call_simply, 1, OP_LOWER, true, NULL},
    {"string.match", library_match, 2, OP_MATCH, false, NULL},
    {"string.rep", call_simply, 2, OP_REPEAT, false, NULL},
    {"string.reverse", call_simply, 1, OP_REVERSE, false, NULL},
    {"string.sub", call_simply, 2, OP_SUB, false, NULL},
    {"string.upper", call_simply, 1, OP_UPPER, true, NULL},
    {"table.concat", call_concat, 1, OP_JOIN, true, NULL},
    {"table.insert", call_insert, 2, OP_INSERT, false, NULL},
    {"table.remove", call_remove, 1, OP_REMOVE, false, NULL},
    {"table.sort", call_sort, 1, OP_SORT, true, NULL},
    {"table.unpack", call_unpack, 1, OP_UNPACK, false, NULL},
    {"utf8.len", call_utf8_len, 1, OP_UTF8_LENGTH, false, NULL},
    {"assert", call_assert, 1, OP_NEED, false, NULL},
    {"error", call_error, 0, OP_NEED, false, NULL},
    {"ipairs", call_ipairs, 1, OP_GET, false, NULL},
    {"select", call_select, 1, OP_UNPACK, false, NULL},
    {"tonumber", call_tonumber, 1, OP_TO_NUMBER, true, NULL},
    {"tostring", call_tostring, 1, OP_TO_STRING, true, NULL},
    {"type", call_simply, 1, OP_TYPE, false, NULL},
    {"weir.coalesce", call_coalesce, 0, OP_COALESCE, false, NULL},
    {"weir.format_time", call_simply, 1, OP_FORMAT_TIME, false, NULL},
    {"weir.parse_time", call_parse_time, 1, OP_PARSE_TIME, false, NULL},
    {"weir.round", call_simply, 1, OP_ROUND, false, NULL},
    {"weir.truncate_time", call_simply, 2, OP_TRUNCATE_TIME, false, NULL},
};

_Static_assert(sizeof BUILTINS / sizeof *BUILTINS <= MOST_BUILTINS, "too many builtins");

static const Builtin *builtin_of(const Call *call) {
  return &BUILTINS[call->function.object->builtin];
}

const char *library_name(int builtin) {
  return (size_t)builtin < sizeof BUILTINS / sizeof *BUILTINS ? BUILTINS[builtin].name : NULL;
}

bool library_is_pure(int builtin) {
  OpCode code = BUILTINS[builtin].code;
  return code != OP_REPLACE && code != OP_INSERT && code != OP_REMOVE && code != OP_SORT;
}

Pack library_translate(const Call *call) {
  if (library_is_ipairs_step(call->function))
    return call_ipairs_step(call);
  if (call->function.object->builtin == BUILTIN_GMATCH_STEP)
    return library_gmatch_step(call);
  const Builtin *builtin = builtin_of(call);
  const Pack *arguments = &call->arguments;
  if (arguments->count < builtin->least && !pack_has_rest(arguments))
    compiler_refuse(call->compiler, "calls %s with %u arguments", builtin->name, arguments->count);
  pack_need_count(call->compiler, arguments, builtin->least, UINT32_MAX);
  if (builtin->needs_locale)
    compiler_require(call->compiler, ASSUME_C_LOCALE);
  return builtin->translate(call);
}
