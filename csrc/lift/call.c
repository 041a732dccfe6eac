/*
 * Walks a function's instructions once, from first to last. Jumps only go forward, so all paths
 * that lead to an instruction have arrived, and been merged into one, before it is translated. Code
 * that no path reaches is never looked at.
 */
#include "lift/call.h"

#include "lift/bytecode.h"
#include "lift/library.h"

enum { DEEPEST_CALL = 8, SPARE_REGISTERS = 8 };

typedef struct Frame {
  Call *call;
  Compiler *compiler;
  Builder *builder;
  const Object *function;
  Bytecode code;
  Path *arriving; /* by instruction */
  Path path;      /* the one in hand; its values are the registers */
  Path returned;
  uint32_t at;
  uint32_t top; /* after a call that gave all its results */
} Frame;

static void refuse_bytecode(const Frame *frame) {
  builder_refuse(frame->builder, "its bytecode is not understood");
}

/* The registers from `first` on, of which there must be `count`; or else NULL. */
static Symbol *registers(const Frame *frame, uint32_t first, uint32_t count) {
  if (first > frame->path.count || count > frame->path.count - first)
    refuse_bytecode(frame);
  return frame->builder->is_refused ? NULL : frame->path.values + first;
}

static Symbol get(const Frame *frame, uint32_t number) {
  const Symbol *symbol = registers(frame, number, 1);
  return symbol != NULL ? *symbol : symbol_of(frame->builder->nil);
}

static void set(const Frame *frame, uint32_t number, Symbol value) {
  Symbol *symbol = registers(frame, number, 1);
  if (symbol != NULL)
    *symbol = value;
}

static Slot slot_in(const Frame *frame, uint32_t number) {
  return symbol_slot(frame->compiler, get(frame, number));
}

static Symbol integer(const Frame *frame, int64_t number) {
  return symbol_known(frame->compiler, value_integer(number));
}

/* `types` has a bit for each that the instruction can take: some releases emit others. */
static Symbol constant(const Frame *frame, uint32_t number, unsigned types) {
  if (number < frame->code.constant_count &&
      (types & 1U << frame->code.constants[number].type) != 0)
    return symbol_known(frame->compiler, frame->code.constants[number]);
  refuse_bytecode(frame);
  return symbol_of(frame->builder->nil);
}

enum {
  ANY = (1 << VALUE_ARRAY) - 1,
  NAME = 1 << VALUE_TEXT,
  WHOLE = 1 << VALUE_INTEGER,
  NUMBER = WHOLE | 1 << VALUE_FLOAT
};

static Symbol operand_c(const Frame *frame, Instruction i) {
  return i.k ? constant(frame, i.c, ANY) : get(frame, i.c);
}

static Symbol upvalue(const Frame *frame, uint32_t number) {
  Host *host = frame->builder->host;
  Value value = value_nil();
  if (number >= frame->code.upvalues || !host->upvalue(host, frame->function, number, &value))
    refuse_bytecode(frame);
  return symbol_known(frame->compiler, value);
}

/* Operators */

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

static Symbol arithmetic(const Frame *frame, Instruction i) {
  Slot b = slot_in(frame, i.b);
  if (i.opcode == BC_ADDI) /* text less 0 is not text plus 0 */
    return operate(frame, OP_ADD, b, integer(frame, i.signed_c).slot, i.signed_c != 0);
  if (i.opcode == BC_SHRI)
    return operate(frame, OP_SHIFT_RIGHT, b, integer(frame, i.signed_c).slot, false);
  if (i.opcode == BC_SHLI)
    return operate(frame, OP_SHIFT_LEFT, integer(frame, i.signed_c).slot, b, false);
  if (i.opcode >= BC_ADD)
    return operate(frame, (OpCode)(i.opcode - BC_ADD), b, slot_in(frame, i.c), true);
  Slot c = constant(frame, i.c, i.opcode >= BC_BANDK ? WHOLE : NUMBER).slot;
  return operate(frame, (OpCode)(i.opcode - BC_ADDK), b, c, true);
}

static Symbol concatenate(const Frame *frame, uint32_t first, uint32_t count) {
  Slot result = slot_in(frame, first + count - 1);
  bool takes_numbers = assume(frame, ASSUME_C_LOCALE);
  for (uint32_t i = count; i-- > 1;) {
    Slot inputs[] = {slot_in(frame, first + i - 1), result};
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

/* An object is true and is not nil, as any table is. */
static Slot slot_to_test(const Frame *frame, Symbol symbol) {
  return symbol.object != NULL ? frame->builder->marker : symbol_slot(frame->compiler, symbol);
}

/* Jumps */

/* Sends lanes, with the registers as they are, to a later instruction. */
static void send(const Frame *frame, Slot lanes, int64_t to) {
  Path path = frame->path;
  path.lanes = lanes;
  if (to <= frame->at)
    builder_refuse(frame->builder, "has a loop");
  else if (to >= frame->code.length)
    refuse_bytecode(frame);
  else
    path_merge(frame->compiler, &frame->arriving[to], &path);
}

static Op comparison(const Frame *frame, Instruction i, Slot inputs[2]) {
  bool is_equality = i.opcode == BC_EQ || i.opcode == BC_EQK || i.opcode == BC_EQI;
  bool is_swapped = i.opcode == BC_GTI || i.opcode == BC_GEI;
  bool is_strict = i.opcode == BC_LT || i.opcode == BC_LTI || i.opcode == BC_GTI;
  Symbol other = i.opcode <= BC_LE    ? get(frame, i.b)
                 : i.opcode == BC_EQK ? constant(frame, i.b, ANY)
                                      : integer(frame, i.signed_b);
  inputs[is_swapped] = slot_to_test(frame, get(frame, i.a));
  inputs[!is_swapped] = slot_to_test(frame, other);
  if (!is_equality && (get(frame, i.a).object != NULL || other.object != NULL))
    symbol_slot(frame->compiler, other.object != NULL ? other : get(frame, i.a));
  Op op = {is_equality ? OP_IS_EQUAL
           : is_strict ? OP_IS_LESS
                       : OP_IS_AT_MOST,
           .count = 2, .inputs = inputs};
  op.takes_text = !is_equality && may_be_text(frame, inputs[0]) && may_be_text(frame, inputs[1]) &&
                  assume(frame, ASSUME_C_LOCALE);
  return op;
}

/* The lanes whose outcome is `k` go on to the jump that follows, and the others skip it. */
static void branch(Frame *frame, Instruction i) {
  Slot inputs[2], outcomes[2];
  Op test = {OP_IS_TRUE, .count = 1, .inputs = inputs};
  if (i.opcode < BC_TEST)
    test = comparison(frame, i, inputs);
  else
    inputs[0] = slot_to_test(frame, get(frame, i.opcode == BC_TEST ? i.a : i.b));
  path_test(frame->compiler, frame->path.lanes, test, outcomes);
  send(frame, outcomes[i.k], (int64_t)frame->at + 2);
  frame->path.lanes = outcomes[!i.k];
  if (i.opcode == BC_TESTSET)
    set(frame, i.a, get(frame, i.b));
}

static void jump(Frame *frame, int64_t to) {
  send(frame, frame->path.lanes, to);
  frame->path.lanes = SLOT_NONE;
}

/* Calls and returns */

static void adjust_results(Call *call) {
  if (call->wanted == ALL_RESULTS || call->path.lanes == SLOT_NONE)
    return;
  uint32_t wanted = (uint32_t)call->wanted;
  Symbol *results = compiler_alloc(call->compiler, wanted * sizeof *results);
  for (uint32_t i = 0; results != NULL && i < wanted; i++)
    results[i] =
        i < call->path.count ? call->path.values[i] : symbol_of(call->compiler->builder.nil);
  call->path.values = results;
  call->path.count = results == NULL ? 0 : wanted;
}

/* The path in hand, with `count` of its registers as values; for 0, all those up to the top. */
static Call pass_registers(const Frame *frame, uint32_t first, uint32_t count_plus_one,
                           int wanted) {
  Call call = {frame->compiler, frame->path, wanted, frame->call->depth + 1};
  call.path.count = count_plus_one > 0 ? count_plus_one - 1 : frame->top - first;
  call.path.values = registers(frame, first, call.path.count);
  call.path.count = call.path.values == NULL ? 0 : call.path.count;
  return call;
}

static void leave(Frame *frame, Call *results) {
  adjust_results(results);
  if (results->path.lanes != SLOT_NONE && frame->returned.lanes != SLOT_NONE &&
      frame->returned.count != results->path.count)
    builder_refuse(frame->builder, "returns a varying number of results");
  if (!frame->builder->is_refused)
    path_merge(frame->compiler, &frame->returned, &results->path);
  frame->path.lanes = SLOT_NONE;
}

static void translate_call(Frame *frame, Instruction i) {
  bool is_tail = i.opcode == BC_TAILCALL;
  Call call = pass_registers(frame, i.a + 1, i.b, is_tail ? frame->call->wanted : (int)i.c - 1);
  call_translate(&call, get(frame, i.a));
  if (is_tail) {
    leave(frame, &call);
    return;
  }
  frame->path.lanes = call.path.lanes;
  frame->path.stores = call.path.stores;
  frame->top = i.a + call.path.count;
  Symbol *results = call.path.lanes == SLOT_NONE ? NULL : registers(frame, i.a, call.path.count);
  if (results != NULL && call.path.count > 0)
    memmove(results, call.path.values, call.path.count * sizeof *results);
}

static void translate_return(Frame *frame, Instruction i) {
  uint32_t count_plus_one = i.opcode == BC_RETURN ? i.b : i.opcode == BC_RETURN1 ? 2 : 1;
  Call results = pass_registers(frame, i.a, count_plus_one, frame->call->wanted);
  leave(frame, &results);
}

/* A method of a column is taken for one of text. */
static void translate_self(const Frame *frame, Instruction i) {
  Builder *builder = frame->builder;
  Symbol self = get(frame, i.b), key = operand_c(frame, i);
  const Value *name = builder_known(builder, symbol_slot(frame->compiler, key));
  Value method = value_nil();
  if (self.object != NULL) {
    set(frame, i.a, path_get(frame->compiler, &frame->path, self, key));
  } else if (name == NULL || name->type != VALUE_TEXT) {
    refuse_bytecode(frame);
  } else if (!builder->host->text_method(builder->host, *name, &method) ||
             method.type != VALUE_OPAQUE) {
    builder_refuse(builder, "calls the method %s", text_excerpt(value_as_text(*name)).string);
  } else {
    Slot slot = symbol_slot(frame->compiler, self);
    if (builder_known(builder, slot) == NULL || !may_be_text(frame, slot))
      self = symbol_of(BUILD(builder, OP_NEED_TEXT, frame->path.lanes, slot));
    set(frame, i.a, symbol_known(frame->compiler, method));
  }
  set(frame, i.a + 1, self);
}

static void translate_list(Frame *frame, Instruction i) {
  Call items = pass_registers(frame, i.a + 1, i.b == 0 ? 0 : i.b + 1, ALL_RESULTS);
  if (i.k)
    builder_refuse(frame->builder, "the function is too long");
  for (uint32_t n = 0; n < items.path.count; n++)
    path_set(frame->compiler, &frame->path, get(frame, i.a), integer(frame, (int64_t)i.c + n + 1),
             items.path.values[n]);
}

static void refuse_opcode(const Frame *frame, Instruction i) {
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
    refuse_bytecode(frame);
}

/* The value that an instruction gives register A. */
static Symbol evaluate(Frame *frame, Instruction i) {
  Compiler *compiler = frame->compiler;
  switch (i.opcode) {
  case BC_MOVE:
    return get(frame, i.b);
  case BC_LOADI:
    return integer(frame, i.signed_bx);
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
    return path_get(compiler, &frame->path, get(frame, i.b), get(frame, i.c));
  case BC_GETI:
    return path_get(compiler, &frame->path, get(frame, i.b), integer(frame, i.c));
  case BC_GETFIELD:
    return path_get(compiler, &frame->path, get(frame, i.b), constant(frame, i.c, NAME));
  case BC_NEWTABLE:
    return symbol_new_table(compiler);
  case BC_UNM:
    return operate(frame, OP_NEGATE, slot_in(frame, i.b), slot_in(frame, i.b), true);
  case BC_BNOT:
    return operate(frame, OP_BIT_XOR, slot_in(frame, i.b), integer(frame, -1).slot, false);
  case BC_NOT:
    return symbol_of(
        BUILD(frame->builder, OP_NOT, frame->path.lanes, slot_to_test(frame, get(frame, i.b))));
  case BC_LEN:
    return length(frame, get(frame, i.b));
  case BC_CONCAT:
    return concatenate(frame, i.a, i.b);
  default:
    if (i.opcode >= BC_ADDI && i.opcode <= BC_SHR)
      return arithmetic(frame, i);
    refuse_opcode(frame, i);
    return symbol_of(frame->builder->nil);
  }
}

static Symbol key_to_set(const Frame *frame, Instruction i) {
  return i.opcode == BC_SETTABLE ? get(frame, i.b)
         : i.opcode == BC_SETI   ? integer(frame, i.b)
                                 : constant(frame, i.b, NAME);
}

static void translate(Frame *frame, Instruction i) {
  switch (i.opcode) {
  case BC_MMBIN: /* where a metamethod would be called, the lane has exited */
  case BC_MMBINI:
  case BC_MMBINK:
  case BC_EXTRAARG:
    break;
  case BC_LOADNIL:
    for (uint32_t n = 0; n <= i.b; n++)
      set(frame, i.a + n, symbol_of(frame->builder->nil));
    break;
  case BC_SETTABLE:
  case BC_SETI:
  case BC_SETFIELD:
    path_set(frame->compiler, &frame->path, get(frame, i.a), key_to_set(frame, i),
             operand_c(frame, i));
    break;
  case BC_SETLIST:
    translate_list(frame, i);
    break;
  case BC_SELF:
    translate_self(frame, i);
    break;
  case BC_JMP:
    jump(frame, (int64_t)frame->at + 1 + i.jump);
    break;
  case BC_CALL:
  case BC_TAILCALL:
    translate_call(frame, i);
    break;
  case BC_RETURN:
  case BC_RETURN0:
  case BC_RETURN1:
    translate_return(frame, i);
    break;
  default:
    if (i.opcode >= BC_EQ && i.opcode <= BC_TESTSET)
      branch(frame, i);
    else
      set(frame, i.a, evaluate(frame, i));
    if (i.opcode == BC_LFALSESKIP)
      jump(frame, (int64_t)frame->at + 2);
  }
}

static bool enter(Frame *frame) {
  Host *host = frame->builder->host;
  const Path *arguments = &frame->call->path;
  Text dump;
  if (!host->dump(host, frame->function, &dump) ||
      !bytecode_read(dump, &frame->compiler->scratch, &frame->code)) {
    refuse_bytecode(frame);
    return false;
  }
  frame->path =
      (Path){arguments->lanes, arguments->stores, NULL, frame->code.registers + SPARE_REGISTERS};
  frame->path.values = compiler_alloc(frame->compiler, frame->path.count * sizeof(Symbol));
  frame->arriving = compiler_alloc(frame->compiler, frame->code.length * sizeof(Path));
  if (frame->path.values == NULL || frame->arriving == NULL)
    return false;
  for (uint32_t i = 0; i < frame->path.count; i++) {
    Symbol unset = symbol_of(i < frame->code.parameters ? frame->builder->nil : SLOT_NONE);
    frame->path.values[i] =
        i < frame->code.parameters && i < arguments->count ? arguments->values[i] : unset;
  }
  for (uint32_t i = 0; i < frame->code.length; i++)
    frame->arriving[i] = (Path){.lanes = SLOT_NONE};
  return true;
}

/* A reason names a line of the user's own function, also if it lies in a helper. */
static void translate_function(Call *call, const Object *function) {
  Frame frame = {call, call->compiler, &call->compiler->builder, function,
                 .returned.lanes = SLOT_NONE};
  for (bool entered = enter(&frame);
       entered && frame.at < frame.code.length && !frame.builder->is_refused; frame.at++) {
    path_merge(frame.compiler, &frame.path, &frame.arriving[frame.at]);
    if (frame.path.lanes == SLOT_NONE)
      continue;
    if (call->depth == 0)
      frame.builder->line = frame.code.lines[frame.at];
    translate(&frame, bytecode_instruction(&frame.code, frame.at));
  }
  if (frame.path.lanes != SLOT_NONE)
    refuse_bytecode(&frame);
  call->path = frame.returned;
}

void call_translate(Call *call, Symbol function) {
  Builder *builder = &call->compiler->builder;
  const Object *object = function.object;
  if (object == NULL)
    builder_refuse(builder, "calls something that is not known beforehand");
  else if (object->kind != OBJECT_BUILTIN && object->kind != OBJECT_FUNCTION)
    builder_refuse(builder, call->depth == 0 ? "%s is not written in Lua" : "calls %s",
                   object->name);
  else if (call->depth > DEEPEST_CALL)
    builder_refuse(builder, "calls %s too deep", object->name);
  if (builder->is_refused || object == NULL)
    return;
  if (object->kind == OBJECT_BUILTIN)
    library_translate(call, object->builtin);
  else
    translate_function(call, object);
  adjust_results(call);
}
