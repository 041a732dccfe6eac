#include "lift/bytecode.h"

#include "lift/dump.h"

/* The types of constant that an instruction can take. Some releases of Lua emit others. */
enum {
  ANY = (1 << VALUE_ARRAY) - 1,
  NAME = 1 << VALUE_TEXT,
  WHOLE = 1 << VALUE_INTEGER,
  NUMBER = WHOLE | 1 << VALUE_FLOAT
};

enum { EVENT_SUBTRACT = 7 }; /* in the instruction that would call the metamethod */
enum { MOST_FOR_ONE = 2 };   /* instructions that one of Lua's becomes */

/* Until all is decoded, a jump counts in halves of Lua's instructions: see `place`. */
typedef struct Decoding {
  const Prototype *prototype;
  const Bytecode *inner;
  Instruction *code;
  uint32_t length, at;
  bool failed;
} Decoding;

static void require(Decoding *decoding, bool condition) {
  decoding->failed = decoding->failed || !condition;
}

static Operand in_register(Decoding *decoding, uint32_t number) {
  require(decoding, number < decoding->prototype->registers);
  return (Operand){OPERAND_REGISTER, number, value_nil()};
}

static Operand in_upvalue(Decoding *decoding, uint32_t number) {
  require(decoding, number < decoding->prototype->upvalues);
  return (Operand){OPERAND_UPVALUE, number, value_nil()};
}

static Operand literal(Value value) {
  return (Operand){OPERAND_CONSTANT, 0, value};
}

static Operand constant(Decoding *decoding, uint32_t number, unsigned types) {
  const Prototype *prototype = decoding->prototype;
  require(decoding, number < prototype->constant_count &&
                        (types & 1U << prototype->constants[number].type) != 0);
  return literal(decoding->failed ? value_nil() : prototype->constants[number]);
}

static Span span(Decoding *decoding, uint32_t first, uint32_t count) {
  require(decoding, first + (count == SPAN_OPEN ? 0 : count) <= decoding->prototype->registers);
  return (Span){first, count};
}

/* Lua's instruction at this distance from the one in hand. */
static RawInstruction nearby(Decoding *decoding, int64_t distance) {
  int64_t at = decoding->at + distance;
  require(decoding, at >= 0 && at < decoding->prototype->length);
  return dump_instruction(decoding->prototype, decoding->failed ? 0 : (uint32_t)at);
}

/* The place of the first or the second instruction that the one at this distance becomes. */
static uint32_t place(Decoding *decoding, int64_t distance, uint32_t part) {
  nearby(decoding, distance);
  return decoding->failed ? 0 : (uint32_t)(decoding->at + distance) * MOST_FOR_ONE + part;
}

static uint32_t extra_argument(Decoding *decoding) {
  RawInstruction extra = nearby(decoding, 1);
  return extra.bx << 8 | extra.a;
}

static void add(Decoding *decoding, Instruction instruction) {
  instruction.line = decoding->prototype->lines[decoding->at];
  decoding->code[decoding->length++] = instruction;
}

static void add_move(Decoding *decoding, uint32_t target, Operand source) {
  add(decoding, (Instruction){VERB_MOVE, .target = in_register(decoding, target), .a = source});
}

static void add_jump(Decoding *decoding, uint32_t to) {
  add(decoding, (Instruction){VERB_JUMP, .jump = to});
}

static void decode_load(Decoding *decoding, RawInstruction raw) {
  Operand source = literal(value_boolean(raw.opcode == BC_LOADTRUE));
  if (raw.opcode == BC_MOVE)
    source = in_register(decoding, raw.b);
  else if (raw.opcode == BC_GETUPVAL)
    source = in_upvalue(decoding, raw.b);
  else if (raw.opcode == BC_LOADI || raw.opcode == BC_LOADF)
    source =
        literal(raw.opcode == BC_LOADI ? value_integer(raw.signed_bx) : value_float(raw.signed_bx));
  else if (raw.opcode == BC_LOADK || raw.opcode == BC_LOADKX)
    source = constant(decoding, raw.opcode == BC_LOADK ? raw.bx : extra_argument(decoding), ANY);
  add_move(decoding, raw.a, source);
  if (raw.opcode == BC_LFALSESKIP)
    add_jump(decoding, place(decoding, 2, 0));
}

static Operand operand_c(Decoding *decoding, RawInstruction raw) {
  return raw.k ? constant(decoding, raw.c, ANY) : in_register(decoding, raw.c);
}

/* Reads and writes of a table come in the same four forms. */
static void decode_index(Decoding *decoding, RawInstruction raw) {
  bool is_set = raw.opcode >= BC_SETTABUP;
  Opcode form = is_set ? (Opcode)(raw.opcode - BC_SETTABUP + BC_GETTABUP) : raw.opcode;
  uint32_t table = is_set ? raw.a : raw.b, key = is_set ? raw.b : raw.c;
  Instruction index = {.verb = is_set ? VERB_SET : VERB_GET};
  index.a = form == BC_GETTABUP ? in_upvalue(decoding, table) : in_register(decoding, table);
  index.b = form == BC_GETTABLE ? in_register(decoding, key)
            : form == BC_GETI   ? literal(value_integer(key))
                                : constant(decoding, key, NAME);
  if (is_set)
    index.c = operand_c(decoding, raw);
  else
    index.target = in_register(decoding, raw.a);
  add(decoding, index);
}

static void decode_arithmetic(Decoding *decoding, RawInstruction raw) {
  Operand left = in_register(decoding, raw.b), right = literal(value_integer(raw.signed_c));
  Instruction compute = {VERB_COMPUTE, OPERATOR_ADD, in_register(decoding, raw.a), .a = left,
                         .b = right};
  if (raw.opcode >= BC_UNM) {
    compute.operation = (Operator)(raw.opcode - BC_UNM + OPERATOR_NEGATE);
    compute.b.kind = OPERAND_NONE;
  } else if (raw.opcode >= BC_ADD) {
    compute.operation = (Operator)(raw.opcode - BC_ADD);
    compute.b = in_register(decoding, raw.c);
  } else if (raw.opcode == BC_SHLI) {
    compute.operation = OPERATOR_SHIFT_LEFT;
    compute.a = right;
    compute.b = left;
  } else if (raw.opcode == BC_SHRI) {
    compute.operation = OPERATOR_SHIFT_RIGHT;
  } else if (raw.opcode >= BC_ADDK) {
    compute.operation = (Operator)(raw.opcode - BC_ADDK);
    compute.b = constant(decoding, raw.c, raw.opcode >= BC_BANDK ? WHOLE : NUMBER);
  } else if (nearby(decoding, 1).c == EVENT_SUBTRACT) {
    compute.operation = OPERATOR_ADD_NEGATED;
  }
  add(decoding, compute);
}

/* A test skips the jump that follows it, unless its outcome is `k`. */
static void decode_test(Decoding *decoding, RawInstruction raw) {
  Opcode opcode = raw.opcode;
  Instruction branch = {VERB_BRANCH, OPERATOR_IS_TRUE, .jumps_if = !raw.k,
                        .jump = place(decoding, 2, 0)};
  branch.a = in_register(decoding, opcode == BC_TESTSET ? raw.b : raw.a);
  if (opcode < BC_TEST) {
    bool is_equality = opcode == BC_EQ || opcode == BC_EQK || opcode == BC_EQI;
    bool is_strict = opcode == BC_LT || opcode == BC_LTI || opcode == BC_GTI;
    branch.operation = is_equality ? OPERATOR_IS_EQUAL
                       : is_strict ? OPERATOR_IS_LESS
                                   : OPERATOR_IS_AT_MOST;
    branch.b = opcode <= BC_LE    ? in_register(decoding, raw.b)
               : opcode == BC_EQK ? constant(decoding, raw.b, ANY)
                                  : literal(value_integer(raw.signed_b));
  }
  if (opcode == BC_GTI || opcode == BC_GEI) {
    branch.a = branch.b;
    branch.b = in_register(decoding, raw.a);
  }
  add(decoding, branch);
  if (opcode == BC_TESTSET)
    add_move(decoding, raw.a, branch.a);
}

static void decode_numeric_for(Decoding *decoding, RawInstruction raw) {
  Span state = span(decoding, raw.a, 3);
  add(decoding, (Instruction){VERB_FOR_PREPARE, .reads = state, .writes = state});
  add(decoding, (Instruction){VERB_FOR_STEP, .reads = state, .writes = span(decoding, raw.a, 4),
                              .jump = place(decoding, (int64_t)raw.bx + 2, 0)});
}

static void decode_generic_for(Decoding *decoding, RawInstruction raw) {
  RawInstruction call = nearby(decoding, (int64_t)raw.bx + 1);
  Operand control = in_register(decoding, raw.a + 2);
  require(decoding, call.opcode == BC_TFORCALL && call.c > 0);
  add(decoding, (Instruction){VERB_TO_CLOSE, .a = in_register(decoding, raw.a + 3)});
  add(decoding, (Instruction){VERB_ITERATE, .target = control, .a = in_register(decoding, raw.a),
                              .b = in_register(decoding, raw.a + 1), .c = control,
                              .writes = span(decoding, raw.a + 4, call.c),
                              .jump = place(decoding, (int64_t)raw.bx + 3, 0)});
}

/* Lua writes a count as one more, and so SPAN_OPEN as 0. A tail call has a return after it. */
static void decode_call(Decoding *decoding, RawInstruction raw) {
  uint32_t results = raw.opcode == BC_TAILCALL ? SPAN_OPEN : raw.c - 1;
  add(decoding, (Instruction){VERB_CALL, .a = in_register(decoding, raw.a),
                              .reads = span(decoding, raw.a + 1, raw.b - 1),
                              .writes = span(decoding, raw.a, results)});
}

static void decode_return(Decoding *decoding, RawInstruction raw) {
  uint32_t count = raw.opcode == BC_RETURN ? raw.b - 1 : raw.opcode == BC_RETURN1;
  add(decoding, (Instruction){VERB_RETURN, .reads = span(decoding, count == 0 ? 0 : raw.a, count)});
}

static void decode_list(Decoding *decoding, RawInstruction raw) {
  int64_t before = raw.c + (raw.k ? (int64_t)extra_argument(decoding) << 8 : 0);
  add(decoding, (Instruction){VERB_SET_LIST, .a = in_register(decoding, raw.a),
                              .b = literal(value_integer(before)),
                              .reads = span(decoding, raw.a + 1, raw.b == 0 ? SPAN_OPEN : raw.b)});
}

static void decode_other(Decoding *decoding, RawInstruction raw) {
  Operand a = in_register(decoding, raw.a);
  switch (raw.opcode) {
  case BC_LOADNIL:
    add(decoding, (Instruction){VERB_CLEAR, .writes = span(decoding, raw.a, raw.b + 1)});
    break;
  case BC_SETUPVAL:
    add(decoding, (Instruction){VERB_MOVE, .target = in_upvalue(decoding, raw.b), .a = a});
    break;
  case BC_NEWTABLE:
    add(decoding, (Instruction){VERB_NEW_TABLE, .target = a});
    break;
  case BC_SELF:
    add(decoding, (Instruction){VERB_METHOD, .a = in_register(decoding, raw.b),
                                .b = operand_c(decoding, raw), .writes = span(decoding, raw.a, 2)});
    break;
  case BC_CONCAT:
    add(decoding, (Instruction){VERB_CONCAT, .target = a, .reads = span(decoding, raw.a, raw.b)});
    break;
  case BC_TBC:
    add(decoding, (Instruction){VERB_TO_CLOSE, .a = a});
    break;
  case BC_CLOSURE:
    require(decoding, raw.bx < decoding->prototype->inner_count);
    add(decoding, (Instruction){VERB_CLOSURE, .target = a,
                                .inner = decoding->failed ? NULL : &decoding->inner[raw.bx]});
    break;
  case BC_VARARG:
    add(decoding, (Instruction){VERB_VARARG, .writes = span(decoding, raw.a, raw.c - 1)});
    break;
  default:
    require(decoding, false);
  }
}

static bool is_between(Opcode opcode, Opcode first, Opcode last) {
  return opcode >= first && opcode <= last;
}

static void decode(Decoding *decoding, RawInstruction raw) {
  Opcode opcode = raw.opcode;
  if (is_between(opcode, BC_MMBIN, BC_MMBINK) || is_between(opcode, BC_VARARGPREP, BC_EXTRAARG) ||
      opcode == BC_TFORCALL)
    return;
  if (opcode <= BC_LOADTRUE || opcode == BC_GETUPVAL)
    decode_load(decoding, raw);
  else if (is_between(opcode, BC_GETTABUP, BC_SETFIELD))
    decode_index(decoding, raw);
  else if (is_between(opcode, BC_ADDI, BC_LEN))
    decode_arithmetic(decoding, raw);
  else if (is_between(opcode, BC_EQ, BC_TESTSET))
    decode_test(decoding, raw);
  else if (opcode == BC_JMP)
    add_jump(decoding, place(decoding, (int64_t)raw.jump + 1, 0));
  else if (opcode == BC_FORPREP)
    decode_numeric_for(decoding, raw);
  else if (opcode == BC_TFORPREP)
    decode_generic_for(decoding, raw);
  else if (opcode == BC_FORLOOP || opcode == BC_TFORLOOP)
    add_jump(decoding, place(decoding, -(int64_t)raw.bx, 1));
  else if (opcode == BC_CALL || opcode == BC_TAILCALL)
    decode_call(decoding, raw);
  else if (is_between(opcode, BC_RETURN, BC_RETURN1))
    decode_return(decoding, raw);
  else if (opcode == BC_SETLIST)
    decode_list(decoding, raw);
  else if (opcode == BC_CLOSE)
    add(decoding, (Instruction){VERB_CLOSE, .writes = span(decoding, raw.a, 0)});
  else
    decode_other(decoding, raw);
}

/* Turns places into numbers, and checks what the header promises of neighbours. */
static void link_code(Decoding *decoding, const uint32_t *starts) {
  Instruction *code = decoding->code;
  require(decoding, decoding->length > 0 && !instruction_may_go_on(&code[decoding->length - 1]) &&
                        code[0].reads.count != SPAN_OPEN);
  for (uint32_t at = 0; at < decoding->length && !decoding->failed; at++) {
    if (instruction_may_jump(&code[at])) {
      code[at].jump = starts[code[at].jump / MOST_FOR_ONE] + code[at].jump % MOST_FOR_ONE;
      require(decoding,
              code[at].jump < decoding->length && code[code[at].jump].reads.count != SPAN_OPEN);
    }
    bool is_open = code[at].writes.count == SPAN_OPEN;
    if (at + 1 < decoding->length)
      require(decoding, is_open == (code[at + 1].reads.count == SPAN_OPEN) &&
                            (!is_open || code[at + 1].reads.first <= code[at].writes.first));
  }
}

static const Operand *decode_captures(Decoding *outer, const Prototype *inner, Arena *arena) {
  Operand *captures = ARENA_NEW(arena, Operand, inner->upvalues);
  require(outer, captures != NULL);
  for (size_t i = 0; captures != NULL && i < inner->upvalues; i++) {
    const unsigned char *bytes = (const unsigned char *)inner->captures + i * CAPTURE_BYTES;
    captures[i] = bytes[0] != 0 ? in_register(outer, bytes[1]) : in_upvalue(outer, bytes[1]);
  }
  return captures;
}

static bool decode_function(const Prototype *prototype, Arena *arena, Bytecode *bytecode) {
  Bytecode *inner = ARENA_NEW(arena, Bytecode, prototype->inner_count);
  Instruction *code = ARENA_NEW(arena, Instruction, (size_t)prototype->length * MOST_FOR_ONE);
  uint32_t *starts = ARENA_NEW(arena, uint32_t, prototype->length);
  if (inner == NULL || code == NULL || starts == NULL)
    return false;
  Decoding decoding = {prototype, inner, code,
                       .failed = prototype->parameters > prototype->registers};
  for (uint32_t i = 0; i < prototype->inner_count && !decoding.failed; i++) {
    require(&decoding, decode_function(&prototype->inner[i], arena, &inner[i]));
    inner[i].captures = decode_captures(&decoding, &prototype->inner[i], arena);
  }
  for (; decoding.at < prototype->length && !decoding.failed; decoding.at++) {
    starts[decoding.at] = decoding.length;
    decode(&decoding, dump_instruction(prototype, decoding.at));
  }
  if (!decoding.failed)
    link_code(&decoding, starts);
  *bytecode = (Bytecode){.parameters = prototype->parameters,
                         .registers = prototype->registers,
                         .upvalues = prototype->upvalues,
                         .is_vararg = prototype->is_vararg,
                         .length = decoding.length,
                         .code = code};
  return !decoding.failed;
}

bool bytecode_read(Text dump, Arena *arena, Bytecode *bytecode) {
  Prototype prototype;
  return dump_read(dump, arena, &prototype) && decode_function(&prototype, arena, bytecode);
}
