#include "lift/expression.h"

/* `types` has a bit for each that the instruction can take: some releases emit others. */
static Symbol constant(const Frame *frame, uint32_t number, unsigned types) {
  if (number < frame->code.constant_count &&
      (types & 1U << frame->code.constants[number].type) != 0)
    return symbol_known(frame->compiler, frame->code.constants[number]);
  frame_refuse(frame);
  return symbol_of(frame->builder->nil);
}

enum {
  ANY = (1 << VALUE_ARRAY) - 1,
  NAME = 1 << VALUE_TEXT,
  WHOLE = 1 << VALUE_INTEGER,
  NUMBER = WHOLE | 1 << VALUE_FLOAT
};

static Symbol operand_c(const Frame *frame, RawInstruction i) {
  return i.k ? constant(frame, i.c, ANY) : frame_get(frame, i.c);
}

static Symbol upvalue(const Frame *frame, uint32_t number) {
  Host *host = frame->builder->host;
  Value value = value_nil();
  if (number >= frame->code.upvalues || !host->upvalue(host, frame->function, number, &value))
    frame_refuse(frame);
  return symbol_known(frame->compiler, value);
}

static bool assume(const Frame *frame, Assumption assumption) {
  return frame->builder->host->assume(frame->builder->host, assumption);
}

static bool may_be_text(const Frame *frame, Slot slot) {
  const Value *known = builder_known(frame->builder, slot);
  OpCode code = frame->builder->ops[slot].code;
  return known != NULL ? known->type == VALUE_TEXT : code > OP_TO_INTEGER;
}

static Symbol operate(const Frame *frame, OpCode code, Slot a, Slot b, bool may_coerce) {
  bool is_arithmetic = code < OP_BIT_AND || code == OP_NEGATE;
  Op op = {code, frame->path.lanes, code == OP_NEGATE ? 1 : 2, (Slot[]){a, b}, .data = NULL};
  op.takes_text = is_arithmetic && may_coerce && (may_be_text(frame, a) || may_be_text(frame, b)) &&
                  assume(frame, ASSUME_TEXT_ARITHMETIC) && assume(frame, ASSUME_C_LOCALE);
  return symbol_of(builder_add(frame->builder, op));
}

static Symbol arithmetic(const Frame *frame, RawInstruction i) {
  Slot b = frame_slot(frame, i.b);
  if (i.opcode == BC_ADDI) /* text less 0 is not text plus 0 */
    return operate(frame, OP_ADD, b, frame_integer(frame, i.signed_c).slot, i.signed_c != 0);
  if (i.opcode == BC_SHRI)
    return operate(frame, OP_SHIFT_RIGHT, b, frame_integer(frame, i.signed_c).slot, false);
  if (i.opcode == BC_SHLI)
    return operate(frame, OP_SHIFT_LEFT, frame_integer(frame, i.signed_c).slot, b, false);
  if (i.opcode >= BC_ADD)
    return operate(frame, (OpCode)(i.opcode - BC_ADD), b, frame_slot(frame, i.c), true);
  Slot c = constant(frame, i.c, i.opcode >= BC_BANDK ? WHOLE : NUMBER).slot;
  return operate(frame, (OpCode)(i.opcode - BC_ADDK), b, c, true);
}

static Symbol concatenate(const Frame *frame, uint32_t first, uint32_t count) {
  Slot result = frame_slot(frame, first + count - 1);
  bool takes_numbers = assume(frame, ASSUME_C_LOCALE);
  for (uint32_t i = count; i-- > 1;) {
    Slot inputs[] = {frame_slot(frame, first + i - 1), result};
    result = builder_add(
        frame->builder, (Op){OP_CONCAT, frame->path.lanes, 2, inputs, takes_numbers, .data = NULL});
  }
  return symbol_of(result);
}

static Symbol length(const Frame *frame, Symbol operand) {
  if (operand.table != NO_TABLE)
    builder_refuse(frame->builder, "takes the length of a table that it makes or changes");
  return symbol_of(
      BUILD(frame->builder, OP_LENGTH, frame->path.lanes, symbol_slot(frame->compiler, operand)));
}

Op expression_test(const Frame *frame, RawInstruction i, Slot inputs[2]) {
  bool is_equality = i.opcode == BC_EQ || i.opcode == BC_EQK || i.opcode == BC_EQI;
  bool is_swapped = i.opcode == BC_GTI || i.opcode == BC_GEI;
  bool is_strict = i.opcode == BC_LT || i.opcode == BC_LTI || i.opcode == BC_GTI;
  Symbol other = i.opcode <= BC_LE    ? frame_get(frame, i.b)
                 : i.opcode == BC_EQK ? constant(frame, i.b, ANY)
                                      : frame_integer(frame, i.signed_b);
  inputs[is_swapped] = frame_slot_to_test(frame, frame_get(frame, i.a));
  inputs[!is_swapped] = frame_slot_to_test(frame, other);
  if (!is_equality && (frame_get(frame, i.a).object != NULL || other.object != NULL))
    symbol_slot(frame->compiler, other.object != NULL ? other : frame_get(frame, i.a));
  Op op = {is_equality ? OP_IS_EQUAL
           : is_strict ? OP_IS_LESS
                       : OP_IS_AT_MOST,
           .count = 2, .inputs = inputs};
  op.takes_text = !is_equality && may_be_text(frame, inputs[0]) && may_be_text(frame, inputs[1]) &&
                  assume(frame, ASSUME_C_LOCALE);
  return op;
}

void expression_self(const Frame *frame, RawInstruction i) {
  Builder *builder = frame->builder;
  Symbol self = frame_get(frame, i.b), key = operand_c(frame, i);
  const Value *name = builder_known(builder, symbol_slot(frame->compiler, key));
  Value method = value_nil();
  if (self.object != NULL) {
    frame_set(frame, i.a, path_get(frame->compiler, &frame->path, self, key));
  } else if (name == NULL || name->type != VALUE_TEXT) {
    frame_refuse(frame);
  } else if (!builder->host->text_method(builder->host, *name, &method) ||
             method.type != VALUE_OPAQUE) {
    builder_refuse(builder, "calls the method %s", text_excerpt(value_as_text(*name)).string);
  } else {
    Slot slot = symbol_slot(frame->compiler, self);
    if (builder_known(builder, slot) == NULL || !may_be_text(frame, slot))
      self = symbol_of(BUILD(builder, OP_NEED_TEXT, frame->path.lanes, slot));
    frame_set(frame, i.a, symbol_known(frame->compiler, method));
  }
  frame_set(frame, i.a + 1, self);
}

static void refuse_opcode(const Frame *frame, RawInstruction i) {
  Builder *builder = frame->builder;
  const Value *name = i.b < frame->code.constant_count ? &frame->code.constants[i.b] : NULL;
  if (i.opcode == BC_SETUPVAL)
    builder_refuse(builder, "assigns to %s",
                   builder->host->upvalue_name(builder->host, frame->function, i.b));
  else if (i.opcode == BC_SETTABUP && name != NULL && name->type == VALUE_TEXT)
    builder_refuse(builder, "assigns to %s outside the item",
                   text_excerpt(value_as_text(*name)).string);
  else if (i.opcode >= BC_FORLOOP && i.opcode <= BC_TFORLOOP)
    builder_refuse(builder, "has a loop");
  else if (i.opcode == BC_CLOSURE)
    builder_refuse(builder, "makes a function");
  else if (i.opcode == BC_VARARG || i.opcode == BC_VARARGPREP)
    builder_refuse(builder, "takes a varying number of arguments");
  else if (i.opcode == BC_TBC || i.opcode == BC_CLOSE)
    builder_refuse(builder, "has a variable to close");
  else
    frame_refuse(frame);
}

Symbol expression_value(Frame *frame, RawInstruction i) {
  Compiler *compiler = frame->compiler;
  switch (i.opcode) {
  case BC_MOVE:
    return frame_get(frame, i.b);
  case BC_LOADI:
    return frame_integer(frame, i.signed_bx);
  case BC_LOADF:
    return symbol_known(compiler, value_float(i.signed_bx));
  case BC_LOADK:
    return constant(frame, i.bx, ANY);
  case BC_LOADFALSE:
  case BC_LFALSESKIP:
  case BC_LOADTRUE:
    return symbol_known(compiler, value_boolean(i.opcode == BC_LOADTRUE));
  case BC_GETUPVAL:
    return upvalue(frame, i.b);
  case BC_GETTABUP:
    return path_get(compiler, &frame->path, upvalue(frame, i.b), constant(frame, i.c, NAME));
  case BC_GETTABLE:
    return path_get(compiler, &frame->path, frame_get(frame, i.b), frame_get(frame, i.c));
  case BC_GETI:
    return path_get(compiler, &frame->path, frame_get(frame, i.b), frame_integer(frame, i.c));
  case BC_GETFIELD:
    return path_get(compiler, &frame->path, frame_get(frame, i.b), constant(frame, i.c, NAME));
  case BC_NEWTABLE:
    return symbol_new_table(compiler);
  case BC_UNM:
    return operate(frame, OP_NEGATE, frame_slot(frame, i.b), frame_slot(frame, i.b), true);
  case BC_BNOT:
    return operate(frame, OP_BIT_XOR, frame_slot(frame, i.b), frame_integer(frame, -1).slot, false);
  case BC_NOT:
    return symbol_of(BUILD(frame->builder, OP_NOT, frame->path.lanes,
                           frame_slot_to_test(frame, frame_get(frame, i.b))));
  case BC_LEN:
    return length(frame, frame_get(frame, i.b));
  case BC_CONCAT:
    return concatenate(frame, i.a, i.b);
  default:
    if (i.opcode >= BC_ADDI && i.opcode <= BC_SHR)
      return arithmetic(frame, i);
    refuse_opcode(frame, i);
    return symbol_of(frame->builder->nil);
  }
}

static Symbol key_to_set(const Frame *frame, RawInstruction i) {
  return i.opcode == BC_SETTABLE ? frame_get(frame, i.b)
         : i.opcode == BC_SETI   ? frame_integer(frame, i.b)
                                 : constant(frame, i.b, NAME);
}

void expression_store(Frame *frame, RawInstruction i) {
  path_set(frame->compiler, &frame->path, frame_get(frame, i.a), key_to_set(frame, i),
           operand_c(frame, i));
}
