/* find, match, gmatch and gsub. A constant pattern is compiled here, once. */
#include "lift/compiler/emit.h"
#include "lift/compiler/library.h"
#include "lift/compiler/merge.h"
#include "lift/compiler/tables.h"
#include "lift/machine/search.h"

enum { TYPES_CAPTURE = TYPE_TEXT | TYPE_INTEGER | TYPE_NIL };

static Searcher *searcher_for(Compiler *compiler, Syntax syntax, Symbol pattern) {
  Searcher *searcher = compiler_alloc(compiler, compiler->arena, sizeof *searcher);
  bool is_known = symbol_is_known_as(pattern, TYPE_TEXT);
  Text source = value_as_text(pattern.known);
  searcher->syntax = syntax;
  if (syntax != SYNTAX_PLAIN && !(is_known && memchr(source.bytes, '%', source.length) == NULL))
    compiler_require(compiler, ASSUME_C_LOCALE);
  if (is_known && (searcher->pattern = syntax_compile(syntax, source, compiler->arena)) == NULL)
    compiler_refuse(compiler, "the pattern %s is malformed, or too complex",
                    text_excerpt(source).string);
  return searcher;
}

static bool wants_one_at_most(int wanted) {
  return wanted == 0 || wanted == 1;
}

static bool has_one_capture_at_most(const Searcher *searcher) {
  return searcher->pattern != NULL && pattern_capture_count(searcher->pattern) <= 1;
}

static Pack emit_search(Compiler *compiler, OpCode code, const Searcher *searcher,
                        const Symbol *inputs) {
  Op op = {code, .count = OPERATIONS[code].inputs, .data = searcher};
  Symbol result = emit_op(compiler, op, inputs);
  return searcher->gives_pack ? pack_of_array(result, TYPES_CAPTURE)
                              : pack_of_one(compiler, symbol_narrowed(result, TYPES_CAPTURE));
}

Pack library_find(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 4);
  Symbol plain = inputs.values[3];
  if (!symbol_is(plain, TYPES_TRUTHY) && !symbol_is(plain, TYPES_FALSY))
    compiler_refuse(compiler, "calls string.find with a computed `plain`");
  Searcher *searcher = searcher_for(
      compiler, symbol_is(plain, TYPES_TRUTHY) ? SYNTAX_PLAIN : SYNTAX_FIND, inputs.values[1]);
  searcher->gives_pack = !wants_one_at_most(call->wanted);
  return emit_search(compiler, OP_FIND, searcher, inputs.values);
}

Pack library_match(const Call *call) {
  Pack inputs = pack_adjust(call->compiler, &call->arguments, 3);
  Searcher *searcher = searcher_for(call->compiler, SYNTAX_MATCH, inputs.values[1]);
  searcher->gives_pack = !wants_one_at_most(call->wanted) && !has_one_capture_at_most(searcher);
  return emit_search(call->compiler, OP_MATCH, searcher, inputs.values);
}

static Symbol begin_scan(Compiler *compiler, const Searcher *searcher, const Symbol *inputs) {
  return emit_op(compiler, (Op){OP_BEGIN_SCAN, .count = 4, .data = searcher}, inputs);
}

/* The next match of a scan. Only its first result is nil when there is none. */
static Pack scan_next(Compiler *compiler, Searcher searcher, Symbol scan, bool gives_pack) {
  Searcher *own = compiler_alloc(compiler, compiler->arena, sizeof *own);
  *own = searcher;
  own->gives_pack = gives_pack;
  return emit_search(compiler, OP_SCAN, own, &scan);
}

/* The function that gmatch returns. Its symbol has the scan's slot. */
typedef struct Matches {
  Object object;
  const Searcher *searcher;
} Matches;

Pack library_gmatch(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 4);
  Matches *matches = SCRATCH(compiler, Matches, 1);
  *matches = (Matches){{OBJECT_BUILTIN, BUILTIN_GMATCH_STEP, .name = "the iterator of gmatch"},
                       searcher_for(compiler, SYNTAX_GMATCH, inputs.values[1])};
  inputs.values[3] = symbol_nil();
  Symbol scan = begin_scan(compiler, matches->searcher, inputs.values);
  scan.object = &matches->object;
  return pack_of_one(compiler, scan);
}

Pack library_gmatch_step(const Call *call) {
  const Searcher *searcher = ((const Matches *)call->function.object)->searcher;
  Symbol scan = call->function;
  scan.object = NULL;
  return scan_next(call->compiler, *searcher, scan,
                   call->wanted == ALL_RESULTS ||
                       (call->wanted > 1 && !has_one_capture_at_most(searcher)));
}

static Pack text_and_count(Compiler *compiler, Symbol results) {
  Pack both = pack_of_array(results, TYPES_CAPTURE);
  both = pack_adjust(compiler, &both, 2);
  both.values[0] = symbol_narrowed(both.values[0], TYPE_TEXT);
  both.values[1] = symbol_narrowed(both.values[1], TYPE_INTEGER);
  return both;
}

/* With a table or a function, gsub is a loop over the matches. */
static Pack replace_each(const Call *call, const Searcher *searcher, const Symbol *inputs) {
  Compiler *compiler = call->compiler;
  Symbol source = inputs[2];
  bool is_table = source.object == NULL || source.object->kind == OBJECT_TABLE;
  Symbol scan =
      begin_scan(compiler, searcher, SYMBOLS(inputs[0], inputs[1], symbol_nil(), inputs[3]));
  Loop loop = loop_open(compiler, call->place);
  Pack captures =
      scan_next(compiler, *searcher, scan, !is_table && !has_one_capture_at_most(searcher));
  Symbol first = pack_at(compiler, &captures, 0);
  Fork fork = emit_type_test(compiler, first, TYPE_NIL);
  compiler->path = fork.failed;
  first = symbol_narrowed(first, TYPE_TEXT | TYPE_INTEGER);
  if (!pack_has_rest(&captures))
    captures = pack_of_one(compiler, first);
  Pack results =
      is_table
          ? pack_of_one(compiler, tables_get(compiler, source, first))
          : call_translate(&(Call){compiler, source, captures, 1, call->depth + 1, call->place});
  if (compiler->path != NULL) {
    EMIT(compiler, OP_SPLICE, scan, results.values[0]);
    compiler->path->next = NULL;
  }
  loop_close(compiler, loop, compiler->path);
  compiler->path = fork.passed;
  return text_and_count(compiler, EMIT(compiler, OP_END_SCAN, scan));
}

Pack library_gsub(const Call *call) {
  Compiler *compiler = call->compiler;
  Pack inputs = pack_adjust(compiler, &call->arguments, 4);
  Symbol source = inputs.values[2];
  Searcher *searcher = searcher_for(compiler, SYNTAX_MATCH, inputs.values[1]);
  if (source.object != NULL && source.object->kind == OBJECT_OTHER)
    compiler_refuse(compiler, "calls %s", source.object->name);
  if (source.object != NULL || symbol_is(source, TYPES_TABLE))
    return replace_each(call, searcher, inputs.values);
  if (searcher->pattern != NULL && symbol_is_known_as(source, TYPE_TEXT) &&
      (searcher->replacement = replacement_compile(value_as_text(source.known), searcher->pattern,
                                                   compiler->arena)) == NULL)
    compiler_refuse(compiler, "the replacement %s is malformed",
                    text_excerpt(value_as_text(source.known)).string);
  searcher->gives_pack = !wants_one_at_most(call->wanted);
  Symbol result = emit_op(compiler, (Op){OP_REPLACE, .count = 4, .data = searcher}, inputs.values);
  return searcher->gives_pack ? text_and_count(compiler, result)
                              : pack_of_one(compiler, symbol_narrowed(result, TYPE_TEXT));
}
