#include "lift/compiler/emit.h"

#include <assert.h>

#include "lift/compiler/virtual.h"
#include "lift/machine/scope.h"

void symbol_check(Compiler *compiler, Symbol symbol) {
  if (symbol.object != NULL)
    compiler_refuse(compiler, "uses %s as a value", symbol.object->name);
  if (symbol.types == 0)
    compiler_refuse(compiler, "uses a function or an object that is not known beforehand");
}

static Slot slot_of(Compiler *compiler, Symbol symbol) {
  symbol_check(compiler, symbol);
  return symbol.slot != SLOT_NONE
             ? symbol.slot
             : slot_add(compiler, (DraftSlot){SLOT_CONSTANT, .value = symbol.known});
}

static void add_op(Compiler *compiler, Op op, const Symbol *inputs) {
  assert(OPERATIONS[op.code].inputs == VARIADIC || OPERATIONS[op.code].inputs == op.count);
  if (op.count > MOST_INPUTS)
    compiler_overflow(compiler);
  op.inputs = compiler_alloc(compiler, compiler->arena, op.count * sizeof(Slot));
  for (uint16_t i = 0; i < op.count; i++)
    op.inputs[i] = slot_of(compiler, inputs[i]);
  if (op.count == 2 && symbol_is_known_as(inputs[1], TYPE_INTEGER) &&
      inputs[1].known.as.integer > 1)
    op.reciprocal = UINT64_MAX / (uint64_t)inputs[1].known.as.integer;
  if (!draft_add_op(&compiler->draft, compiler->path->block, op))
    compiler_overflow(compiler);
}

void emit_move(Compiler *compiler, Slot target, Symbol source) {
  add_op(compiler, (Op){OP_MOVE, target, .count = 1}, &source);
}

/* lane_exit() unless every input is known, and the operation gives a result for them. */
static Value fold(Compiler *compiler, const Op *op, const Symbol *inputs) {
  Value *values = SCRATCH(compiler, Value, op->count);
  for (uint16_t i = 0; i < op->count; i++) {
    symbol_check(compiler, inputs[i]);
    if (inputs[i].slot != SLOT_NONE || (OPERATIONS[op->code].traits & HAS_STATE) != 0)
      return lane_exit();
    values[i] = inputs[i].known;
  }
  if (op->count == 0)
    return lane_exit();
  Scope scope = scope_new(&compiler->scratch, compiler->seed);
  size_t held = compiler->scratch.held;
  scope.op = op;
  Value result = OPERATIONS[op->code].evaluate(values, &scope);
  compiler->work += compiler->scratch.held - held + (size_t)(FUEL_FOR_A_RUN - scope.fuel);
  return result;
}

Symbol emit_op(Compiler *compiler, Op op, const Symbol *inputs) {
  const Operation *operation = &OPERATIONS[op.code];
  Symbol *ready = SCRATCH(compiler, Symbol, op.count),
         result = {operation->types, .slot = SLOT_NONE};
  for (uint16_t i = 0; i < op.count; i++) {
    ready[i] = (operation->traits & (READS_TABLES | KEEPS_TABLES)) == 0
                   ? inputs[i]
                   : symbol_whole(compiler, inputs[i], (operation->traits & KEEPS_TABLES) != 0);
    result.is_shared |= ready[i].is_shared;
  }
  result.known = fold(compiler, &op, ready);
  if (result.known.type != VALUE_EXIT) {
    result.types = operation->types == NO_RESULT ? NO_RESULT : type_of(result.known);
  } else {
    op.target = result.slot = operation->types == NO_RESULT ? SLOT_NONE : slot_variable(compiler);
    add_op(compiler, op, ready);
  }
  return symbol_narrowed(result, TYPES_ANY);
}

Symbol emit_need(Compiler *compiler, Symbol symbol, unsigned types) {
  if (symbol_is(symbol, types))
    return symbol;
  add_op(compiler, (Op){OP_NEED, SLOT_NONE, 1, .types = (Types)types}, &symbol);
  path_narrow(compiler, compiler->path, symbol.slot, types);
  if (symbol.slot == SLOT_NONE) { /* every lane has exited, and the constant must not mislead */
    Symbol source = symbol;
    symbol.slot = slot_variable(compiler);
    emit_move(compiler, symbol.slot, source);
  }
  return symbol_narrowed(symbol, types);
}

static Fork decided(Compiler *compiler, bool passes) {
  Path *path = compiler->path;
  compiler->path = NULL;
  return passes ? (Fork){path, NULL} : (Fork){NULL, path};
}

Fork emit_test(Compiler *compiler, Op test, const Symbol *inputs) {
  Value verdict = fold(compiler, &test, inputs);
  if (verdict.type != VALUE_EXIT)
    return decided(compiler, verdict.as.boolean);
  test.target = SLOT_NONE;
  add_op(compiler, test, inputs);
  Path *failed = compiler->path, *passed = path_copy(compiler, failed, block_add(compiler));
  uint32_t block = failed->block;
  failed->block = block_add(compiler);
  draft_end_block(&compiler->draft, block, (DraftBlock){0, failed->block, passed->block, true});
  compiler->path = NULL;
  return (Fork){passed, failed};
}

Fork emit_type_test(Compiler *compiler, Symbol symbol, unsigned types) {
  if (symbol.types != 0 && (symbol_is(symbol, types) || !symbol_may_be(symbol, types)))
    return decided(compiler, symbol_may_be(symbol, types));
  Fork fork = emit_test(compiler, (Op){OP_IS, .count = 1, .types = (Types)types}, &symbol);
  path_narrow(compiler, fork.passed, symbol.slot, types);
  path_narrow(compiler, fork.failed, symbol.slot, ~types);
  return fork;
}

void emit_end(Compiler *compiler, uint32_t block) {
  if (compiler->path != NULL)
    path_jump(compiler, compiler->path, block);
  compiler->path = NULL;
}
