/*
 * Walks a function's blocks in order. All paths that lead forwards to a block have arrived before
 * it is translated, and code that no path reaches is never looked at. A short loop whose rounds are
 * known is unrolled, so that its variable is a constant in each: a column's name, or a pattern.
 */
#include "lift/compiler/call.h"

#include "base/hash.h"
#include "lift/compiler/emit.h"
#include "lift/compiler/frame.h"
#include "lift/compiler/library.h"
#include "lift/compiler/merge.h"
#include "lift/compiler/tables.h"

enum { DEEPEST_CALL = 8, MOST_ROUNDS = 64 };

/* A function's code, which is read once for all passes. */
typedef struct Code {
  const void *source;
  const Bytecode *bytecode;
  Blocks blocks;
  struct Code *next;
} Code;

static const Code *code_of(Compiler *compiler, const Object *function) {
  const Bytecode *inner =
      function->kind == OBJECT_CLOSURE ? ((const Closure *)function)->bytecode : NULL;
  const void *source = inner != NULL ? (const void *)inner : function;
  Code *code = compiler->notes.codes;
  while (code != NULL && code->source != source)
    code = code->next;
  if (code != NULL)
    return code;
  Arena *arena = &compiler->lasting;
  Bytecode *outer = compiler_alloc(compiler, arena, sizeof *outer);
  code = compiler_alloc(compiler, arena, sizeof *code);
  *code = (Code){source, inner != NULL ? inner : outer, .next = compiler->notes.codes};
  Text dump;
  if (inner == NULL &&
      !(compiler->host->dump(compiler->host, function, &dump) && bytecode_read(dump, arena, outer)))
    compiler_refuse(compiler, "its bytecode is not understood");
  if (code->bytecode->length > MOST_OPS * 4)
    compiler_refuse(compiler, "the function is too long");
  compiler_need(compiler, blocks_find(code->bytecode, arena, &code->blocks));
  if (!code->blocks.is_reducible)
    compiler_refuse(compiler, "jumps into a loop");
  return compiler->notes.codes = code;
}

static const Instruction *first_of(const Frame *frame, uint32_t block) {
  return &frame->bytecode->code[frame->blocks->blocks[block].first];
}

/* Lets a path wait at a block. What is dead there is forgotten, so that it need not be merged. */
static void send(const Frame *frame, Path *path, uint32_t block) {
  for (uint32_t i = 0; path != NULL && i < frame->bytecode->registers; i++) {
    if (!register_set_has(&frame->blocks->blocks[block].live, i))
      path->registers[frame->base + i] = symbol_unusable();
  }
  paths_add(&frame->arriving[block], path);
}

static bool is_a_type_alone(Symbol symbol) {
  return symbol_is_known_as(symbol, TYPE_NIL | TYPE_NULL | TYPES_BOOLEAN);
}

/* An object is equal to no scalar, and the lane exits for another object. */
static Symbol as_comparable(Symbol symbol) {
  symbol.object = NULL;
  return symbol;
}

static Fork test(Compiler *compiler, Operator operation, Symbol a, Symbol b) {
  if (operation == OPERATOR_IS_TRUE)
    return emit_type_test(compiler, a, TYPES_TRUTHY);
  if (operation == OPERATOR_IS_EQUAL && (is_a_type_alone(a) || is_a_type_alone(b)))
    return emit_type_test(compiler, is_a_type_alone(b) ? a : b,
                          is_a_type_alone(b) ? b.types : a.types);
  if (operation == OPERATOR_IS_EQUAL)
    return emit_test(compiler, (Op){OP_IS_EQUAL, .count = 2},
                     SYMBOLS(as_comparable(a), as_comparable(b)));
  Op order = {operation == OPERATOR_IS_LESS ? OP_IS_LESS : OP_IS_AT_MOST, .count = 2};
  order.takes_text = symbol_may_be(a, TYPE_TEXT) && symbol_may_be(b, TYPE_TEXT) &&
                     compiler_assume(compiler, ASSUME_C_LOCALE);
  return emit_test(compiler, order, SYMBOLS(a, b));
}

/* These three give the path that goes on as `passed`. */

static Fork branch(const Frame *frame, const Instruction *instruction) {
  Fork fork = test(frame->compiler, instruction->operation, frame_read(frame, instruction->a),
                   frame_read(frame, instruction->b));
  return instruction->jumps_if ? (Fork){fork.failed, fork.passed} : fork;
}

static Fork test_for(const Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Symbol *state = frame_register(frame, instruction->reads.first);
  state[3] = state[0];
  if (!symbol_is_known_as(state[2], TYPE_INTEGER))
    return emit_test(compiler, (Op){OP_IS_WITHIN, .count = 3}, state);
  bool is_rising = state[2].known.as.integer > 0;
  return emit_test(compiler, (Op){OP_IS_AT_MOST, .count = 2},
                   SYMBOLS(state[!is_rising], state[is_rising]));
}

static Fork iterate(Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Pack arguments = pack_of(
      compiler, SYMBOLS(frame_read(frame, instruction->b), frame_read(frame, instruction->c)), 2);
  frame_call(frame, instruction, frame_read(frame, instruction->a), arguments);
  if (compiler->path == NULL)
    return (Fork){0};
  Symbol first = *frame_register(frame, instruction->writes.first);
  *frame_register(frame, instruction->target.number) = first;
  return emit_type_test(compiler, first, TYPES_ANY & ~TYPE_NIL);
}

/* A numeric loop takes its step on the way back. */
static void jump(const Frame *frame, uint32_t from, uint32_t to) {
  if (to <= from && first_of(frame, to)->verb == VERB_FOR_STEP) {
    Symbol *state = frame_register(frame, first_of(frame, to)->reads.first);
    state[0] = EMIT(frame->compiler, OP_FOR_STEP, state[0], state[2]);
  }
  send(frame, frame->compiler->path, to);
}

static void leave(Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Pack results = frame_read_span(frame, instruction);
  results = pack_adjust(compiler, &results, frame->call->wanted);
  for (uint32_t i = 0; i < results.count; i++)
    results.values[i] = frame_outlived(frame, results.values[i], 0);
  frame_close(frame, 0);
  path_resize(compiler, compiler->path, frame->base);
  compiler->path->results = results;
  paths_add(&frame->returned, compiler->path);
}

static void end_block(Frame *frame, uint32_t number, const Instruction *last) {
  const Block *block = &frame->blocks->blocks[number];
  if (last->verb == VERB_RETURN) {
    leave(frame, last);
  } else if (last->verb == VERB_JUMP || !instruction_may_jump(last)) {
    jump(frame, number, last->verb == VERB_JUMP ? block->jump : block->next);
  } else {
    Fork fork = last->verb == VERB_BRANCH     ? branch(frame, last)
                : last->verb == VERB_FOR_STEP ? test_for(frame, last)
                                              : iterate(frame, last);
    send(frame, fork.passed, block->next);
    send(frame, fork.failed, block->jump);
  }
}

/* On the path in hand, if there is one. */
static void translate_block(Frame *frame, uint32_t number) {
  Compiler *compiler = frame->compiler;
  const Instruction *at = first_of(frame, number);
  const Instruction *last = &frame->bytecode->code[frame->blocks->blocks[number].end - 1];
  for (; at <= last && compiler->path != NULL; at++) {
    compiler->line = frame->call->depth == 0 ? at->line : compiler->line;
    compiler->work += sizeof(Symbol);
    if (at->verb < VERB_FOR_STEP)
      frame_translate(frame, at);
  }
  if (compiler->path != NULL)
    end_block(frame, number, last);
  compiler->path = NULL;
}

static Path *take_arrivals(const Frame *frame, uint32_t number) {
  Path *list = frame->arriving[number];
  frame->arriving[number] = NULL;
  return list;
}

static void translate_blocks(Frame *frame, uint32_t first, uint32_t end);

static bool has_few_rounds(const Frame *frame, const Instruction *head) {
  if (head->verb == VERB_FOR_STEP) {
    const Symbol *state = frame_register(frame, head->reads.first);
    for (int i = 0; i < 3; i++) {
      if (!symbol_is_known_as(state[i], TYPE_INTEGER))
        return false;
    }
    return ((double)state[1].known.as.integer - (double)state[0].known.as.integer) /
               (double)state[2].known.as.integer <
           MOST_ROUNDS;
  }
  if (head->verb != VERB_ITERATE || !library_is_ipairs_step(frame_read(frame, head->a)) ||
      !symbol_is_known_as(frame_read(frame, head->c), TYPE_INTEGER))
    return false;
  Symbol table = frame_read(frame, head->b);
  return (table.object != NULL || table.table > ITEM_TABLE) &&
         symbol_is(tables_get(frame->compiler, table, symbol_integer(MOST_ROUNDS + 1)), TYPE_NIL);
}

static void translate_loop(Frame *frame, uint32_t head) {
  Compiler *compiler = frame->compiler;
  uint64_t context = compiler->context;
  for (uint32_t round = 0; frame->arriving[head] != NULL; round++) {
    merge_paths(compiler, take_arrivals(frame, head));
    compiler->context = hash_word(round, context);
    bool is_unrolled = round <= MOST_ROUNDS && !compiler->notes.keeps_loops &&
                       has_few_rounds(frame, first_of(frame, head));
    compiler->has_unrolled |= is_unrolled;
    Loop loop = is_unrolled ? (Loop){0} : loop_open(compiler, first_of(frame, head));
    translate_block(frame, head);
    translate_blocks(frame, head + 1, frame->blocks->blocks[head].end_of_loop);
    if (!is_unrolled)
      loop_close(compiler, loop, take_arrivals(frame, head));
  }
  compiler->context = context;
}

/* Paths that only return stay apart, so that each keeps what it knows of its result. */
static void translate_arrivals(Frame *frame, uint32_t number) {
  Path *list = take_arrivals(frame, number);
  if (first_of(frame, number)->verb != VERB_RETURN) {
    merge_paths(frame->compiler, list);
    translate_block(frame, number);
    return;
  }
  while (list != NULL) {
    frame->compiler->path = list;
    list = list->next;
    translate_block(frame, number);
  }
}

static void translate_blocks(Frame *frame, uint32_t first, uint32_t end) {
  for (uint32_t number = first; number < end; number++) {
    uint32_t end_of_loop = frame->blocks->blocks[number].end_of_loop;
    if (end_of_loop == 0) {
      translate_arrivals(frame, number);
    } else {
      translate_loop(frame, number);
      number = end_of_loop - 1;
    }
  }
}

static Path *translate_function(const Call *call) {
  Compiler *compiler = call->compiler;
  const Code *code = code_of(compiler, call->function.object);
  const Bytecode *bytecode = code->bytecode;
  Frame *frame = SCRATCH(compiler, Frame, 1);
  *frame = (Frame){call,
                   compiler,
                   bytecode,
                   &code->blocks,
                   compiler->path->register_count,
                   .arriving = SCRATCH(compiler, Path *, code->blocks.count)};
  if (bytecode->is_vararg)
    frame->varargs = pack_from(compiler, &call->arguments, bytecode->parameters);
  path_resize(compiler, compiler->path, frame->base + bytecode->registers + frame->varargs.count);
  for (uint32_t i = 0; i < bytecode->parameters; i++)
    *frame_register(frame, i) = pack_at(compiler, &call->arguments, i);
  for (uint32_t i = 0; i < frame->varargs.count; i++)
    *frame_register(frame, bytecode->registers + i) = frame->varargs.values[i];
  uint64_t context = compiler->context;
  compiler->context = hash_word((uintptr_t)call->place, context);
  send(frame, compiler->path, 0);
  translate_blocks(frame, 0, code->blocks.count);
  compiler->context = context;
  return frame->returned;
}

Path *call_paths(const Call *call) {
  Compiler *compiler = call->compiler;
  const Object *function = call->function.object;
  if (function == NULL)
    compiler_refuse(compiler, "calls something that is not known beforehand");
  if (function->kind == OBJECT_TABLE || function->kind == OBJECT_OTHER)
    compiler_refuse(compiler, call->depth == 0 ? "%s is not written in Lua" : "calls %s",
                    function->name);
  if (function->kind != OBJECT_BUILTIN && call->depth > DEEPEST_CALL)
    compiler_refuse(compiler, "calls %s too deep", function->name);
  if (function->kind != OBJECT_BUILTIN)
    return translate_function(call);
  Pack results = library_translate(call);
  Path *path = compiler->path;
  if (path != NULL) {
    path->results = pack_adjust(compiler, &results, call->wanted);
    path->next = NULL;
  }
  return path;
}
