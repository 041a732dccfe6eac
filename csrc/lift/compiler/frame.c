/* The instructions that go on to the next one. */
#include "lift/compiler/frame.h"

#include "lift/compiler/emit.h"
#include "lift/compiler/tables.h"
#include "lift/compiler/virtual.h"

/* Follows an upvalue of a closure to the frame where it is a register, or Lua's own upvalue. */
static const Frame *resolve(const Frame *frame, Operand *operand) {
  while (operand->kind == OPERAND_UPVALUE && frame->call->function.object->kind == OBJECT_CLOSURE) {
    *operand = frame->bytecode->captures[operand->number];
    frame = ((const Closure *)frame->call->function.object)->maker;
  }
  return frame;
}

Symbol frame_read(const Frame *frame, Operand operand) {
  frame = resolve(frame, &operand);
  Host *host = frame->compiler->host;
  if (operand.kind == OPERAND_REGISTER)
    return *frame_register(frame, operand.number);
  if (operand.kind == OPERAND_UPVALUE)
    compiler_need(frame->compiler, host->upvalue(host, frame->call->function.object, operand.number,
                                                 &operand.constant));
  return symbol_known(operand.constant);
}

static void frame_write(const Frame *frame, Operand operand, Symbol value) {
  frame = resolve(frame, &operand);
  Host *host = frame->compiler->host;
  if (operand.kind == OPERAND_UPVALUE)
    compiler_refuse(frame->compiler, "assigns to %s",
                    host->upvalue_name(host, frame->call->function.object, operand.number));
  *frame_register(frame, operand.number) = value;
}

Pack frame_read_span(const Frame *frame, const Instruction *instruction) {
  Span fixed = instruction_fixed_reads(instruction);
  const Symbol *values = frame_register(frame, fixed.first);
  return instruction->reads.count == SPAN_OPEN
             ? pack_after(frame->compiler, values, fixed.count, &frame->open)
             : pack_of(frame->compiler, values, fixed.count);
}

static void write_span(Frame *frame, Span span, const Pack *pack) {
  if (span.count == SPAN_OPEN)
    frame->open = *pack;
  for (uint32_t i = 0; span.count != SPAN_OPEN && i < span.count; i++)
    *frame_register(frame, span.first + i) = pack_at(frame->compiler, pack, i);
}

/* A call whose results are just returned need give no more than the caller wants. */
static int count_wanted(const Frame *frame, const Instruction *instruction) {
  if (instruction->writes.count != SPAN_OPEN)
    return (int)instruction->writes.count;
  int wanted = frame->call->wanted, before = (int)instruction_fixed_reads(instruction + 1).count;
  if (instruction[1].verb != VERB_RETURN || wanted == ALL_RESULTS)
    return ALL_RESULTS;
  return wanted > before ? wanted - before : 0;
}

void frame_call(Frame *frame, const Instruction *instruction, Symbol function, Pack arguments) {
  Pack results =
      call_translate(&(Call){frame->compiler, function, arguments, count_wanted(frame, instruction),
                             frame->call->depth + 1, instruction});
  if (frame->compiler->path != NULL)
    write_span(frame, instruction->writes, &results);
}

Symbol frame_outlived(const Frame *frame, Symbol symbol, uint32_t first) {
  const Closure *closure = (const Closure *)symbol.object;
  if (closure == NULL || closure->object.kind != OBJECT_CLOSURE || closure->maker != frame)
    return symbol;
  for (uint32_t i = 0; i < closure->bytecode->upvalues; i++) {
    Operand capture = closure->bytecode->captures[i];
    if (first == 0 || (capture.kind == OPERAND_REGISTER && capture.number >= first))
      return symbol_unusable();
  }
  return symbol;
}

void frame_close(const Frame *frame, uint32_t first) {
  Path *path = frame->compiler->path;
  for (uint32_t i = path_variable_count(frame->compiler, path); i-- > 0;)
    *path_variable(path, i) = frame_outlived(frame, *path_variable(path, i), first);
}

static Symbol make_closure(const Frame *frame, const Bytecode *bytecode) {
  Closure *closure = SCRATCH(frame->compiler, Closure, 1);
  *closure = (Closure){{OBJECT_CLOSURE, -1, .name = "a function of its own"}, bytecode, frame};
  return symbol_known(value_opaque(closure));
}

/* Text that is a number in the C locale is that number in any other, and for the rest lanes exit.
 */
static Symbol calculate(Compiler *compiler, Operator operation, Symbol a, Symbol b) {
  static const struct {
    OpCode code;
    Assumption on_text;
  } table[] = {[OPERATOR_ADD] = {OP_ADD, ASSUME_TEXT_ADD},
               [OPERATOR_SUBTRACT] = {OP_SUBTRACT, ASSUME_TEXT_SUBTRACT},
               [OPERATOR_MULTIPLY] = {OP_MULTIPLY, ASSUME_TEXT_MULTIPLY},
               [OPERATOR_MODULO] = {OP_MODULO, ASSUME_TEXT_MODULO},
               [OPERATOR_POWER] = {OP_POWER, ASSUME_TEXT_POWER},
               [OPERATOR_DIVIDE] = {OP_DIVIDE, ASSUME_TEXT_DIVIDE},
               [OPERATOR_FLOOR_DIVIDE] = {OP_FLOOR_DIVIDE, ASSUME_TEXT_FLOOR_DIVIDE},
               [OPERATOR_NEGATE] = {OP_NEGATE, ASSUME_TEXT_NEGATE}};
  Op op = {table[operation].code, .count = operation == OPERATOR_NEGATE ? 1 : 2};
  op.takes_text = (symbol_may_be(a, TYPE_TEXT) || symbol_may_be(b, TYPE_TEXT)) &&
                  compiler_assume(compiler, table[operation].on_text);
  return emit_op(compiler, op, SYMBOLS(a, b));
}

/* `a - 1` runs as `a + -1` for a number, but calls the metamethod of subtraction for text. */
static Symbol add_negated(Compiler *compiler, Symbol a, Symbol b) {
  Op op = {OP_ADD, .count = 2};
  op.takes_text = b.known.as.integer != 0 && symbol_may_be(a, TYPE_TEXT) &&
                  compiler_assume(compiler, ASSUME_TEXT_SUBTRACT);
  return emit_op(compiler, op, SYMBOLS(a, b));
}

static Symbol compute(Compiler *compiler, Operator operation, Symbol a, Symbol b) {
  switch (operation) {
  case OPERATOR_BIT_AND:
    return EMIT(compiler, OP_BIT_AND, a, b);
  case OPERATOR_BIT_OR:
    return EMIT(compiler, OP_BIT_OR, a, b);
  case OPERATOR_BIT_XOR:
    return EMIT(compiler, OP_BIT_XOR, a, b);
  case OPERATOR_BIT_NOT:
    return EMIT(compiler, OP_BIT_XOR, a, symbol_integer(-1));
  case OPERATOR_SHIFT_LEFT:
    return EMIT(compiler, OP_SHIFT_LEFT, a, b);
  case OPERATOR_SHIFT_RIGHT:
    return EMIT(compiler, OP_SHIFT_RIGHT, a, b);
  case OPERATOR_NOT:
    return symbol_is(a, TYPES_TRUTHY) ? symbol_known(value_boolean(false))
                                      : EMIT(compiler, OP_NOT, a);
  case OPERATOR_LENGTH:
    return EMIT(compiler, OP_LENGTH, tables_to_read(compiler, a));
  case OPERATOR_ADD_NEGATED:
    return add_negated(compiler, a, b);
  default:
    return calculate(compiler, operation, a, b);
  }
}

static Symbol concatenate(Compiler *compiler, Pack pieces) {
  Op op = {OP_CONCAT, .count = (uint16_t)pieces.count};
  for (uint32_t i = 0; i < pieces.count; i++)
    op.takes_text |= symbol_may_be(pieces.values[i], TYPES_NUMBER);
  op.takes_text = op.takes_text && compiler_assume(compiler, ASSUME_C_LOCALE);
  return emit_op(compiler, op, pieces.values);
}

/* A method of a value that is not known to be a table is taken for one of text. */
static void find_method(Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Symbol self = frame_read(frame, instruction->a), key = frame_read(frame, instruction->b), method;
  Value found = value_nil();
  if (self.object != NULL || self.table > ITEM_TABLE) {
    method = tables_get(compiler, self, key);
  } else if (!symbol_is_known_as(key, TYPE_TEXT)) {
    compiler_refuse(compiler, "its bytecode is not understood");
  } else if (!compiler->host->text_method(compiler->host, key.known, &found) ||
             found.type != VALUE_OPAQUE) {
    compiler_refuse(compiler, "calls the method %s", text_excerpt(value_as_text(key.known)).string);
  } else {
    method = symbol_known(found);
    self = emit_need(compiler, self, TYPE_TEXT);
  }
  write_span(frame, instruction->writes, &(Pack){(Symbol[]){method, self}, .count = 2});
}

static void set_list(const Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Symbol table = frame_read(frame, instruction->a);
  Pack items = frame_read_span(frame, instruction);
  int64_t key = instruction->b.constant.as.integer;
  for (uint32_t i = 0; i < items.count; i++)
    tables_set(compiler, table, symbol_integer(++key), items.values[i]);
  if (!pack_has_rest(&items))
    return;
  EMIT(compiler, OP_SET_LIST, tables_to_change(compiler, table), symbol_integer(key), items.rest);
  note_stored(compiler, (Symbol){items.rest_types, .is_shared = items.rest.is_shared});
}

static void prepare_for(const Frame *frame, uint32_t first) {
  const Symbol *state = frame_register(frame, first);
  Symbol start = EMIT(frame->compiler, OP_FOR_START, state[0], state[1], state[2]);
  *frame_register(frame, first) = start;
}

static Symbol evaluate(const Frame *frame, const Instruction *instruction) {
  Compiler *compiler = frame->compiler;
  Symbol a = frame_read(frame, instruction->a), b = frame_read(frame, instruction->b);
  switch (instruction->verb) {
  case VERB_GET:
    return tables_get(compiler, a, b);
  case VERB_NEW_TABLE:
    return tables_new(compiler, instruction);
  case VERB_COMPUTE:
    return compute(compiler, instruction->operation, a, b);
  case VERB_CONCAT:
    return concatenate(compiler, frame_read_span(frame, instruction));
  case VERB_CLOSURE:
    return make_closure(frame, instruction->inner);
  default:
    return a;
  }
}

void frame_translate(Frame *frame, const Instruction *instruction) {
  Pack values = frame->varargs;
  switch (instruction->verb) {
  case VERB_CLEAR:
    write_span(frame, instruction->writes, &(Pack){.rest = symbol_unusable()});
    break;
  case VERB_VARARG:
    values.values = frame_register(frame, frame->bytecode->registers);
    write_span(frame, instruction->writes, &values);
    break;
  case VERB_SET:
    tables_set(frame->compiler, frame_read(frame, instruction->a),
               frame_read(frame, instruction->b), frame_read(frame, instruction->c));
    break;
  case VERB_SET_LIST:
    set_list(frame, instruction);
    break;
  case VERB_METHOD:
    find_method(frame, instruction);
    break;
  case VERB_CALL:
    frame_call(frame, instruction, frame_read(frame, instruction->a),
               frame_read_span(frame, instruction));
    break;
  case VERB_CLOSE:
    frame_close(frame, instruction->writes.first);
    break;
  case VERB_TO_CLOSE:
    if (!symbol_is(frame_read(frame, instruction->a), TYPES_FALSY))
      compiler_refuse(frame->compiler, "has a variable to close");
    break;
  case VERB_FOR_PREPARE:
    prepare_for(frame, instruction->reads.first);
    break;
  default:
    frame_write(frame, instruction->target, evaluate(frame, instruction));
  }
}
