/*
 * Walks a function's instructions once, from first to last. Jumps only go forward, so all paths
 * that lead to an instruction have arrived, and been merged into one, before it is translated. Code
 * that no path reaches is never looked at.
 */
#include "lift/call.h"

#include "lift/expression.h"
#include "lift/library.h"

enum { DEEPEST_CALL = 8, SPARE_REGISTERS = 8 };

/* Jumps */

/* Sends lanes, with the registers as they are, to a later instruction. */
static void send(const Frame *frame, Slot lanes, int64_t to) {
  Path path = frame->path;
  path.lanes = lanes;
  if (to <= frame->at)
    builder_refuse(frame->builder, "has a loop");
  else if (to >= frame->code.length)
    frame_refuse(frame);
  else
    path_merge(frame->compiler, &frame->arriving[to], &path);
}

/* The lanes whose outcome is `k` go on to the jump that follows, and the others skip it. */
static void branch(Frame *frame, RawInstruction i) {
  Slot inputs[2], outcomes[2];
  Op test = {OP_IS_TRUE, .count = 1, .inputs = inputs};
  if (i.opcode < BC_TEST)
    test = expression_test(frame, i, inputs);
  else
    inputs[0] = frame_slot_to_test(frame, frame_get(frame, i.opcode == BC_TEST ? i.a : i.b));
  path_test(frame->compiler, frame->path.lanes, test, outcomes);
  send(frame, outcomes[i.k], (int64_t)frame->at + 2);
  frame->path.lanes = outcomes[!i.k];
  if (i.opcode == BC_TESTSET)
    frame_set(frame, i.a, frame_get(frame, i.b));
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
  call.path.values = frame_registers(frame, first, call.path.count);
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

static void translate_call(Frame *frame, RawInstruction i) {
  bool is_tail = i.opcode == BC_TAILCALL;
  Call call = pass_registers(frame, i.a + 1, i.b, is_tail ? frame->call->wanted : (int)i.c - 1);
  call_translate(&call, frame_get(frame, i.a));
  if (is_tail) {
    leave(frame, &call);
    return;
  }
  frame->path.lanes = call.path.lanes;
  frame->path.stores = call.path.stores;
  frame->top = i.a + call.path.count;
  Symbol *results =
      call.path.lanes == SLOT_NONE ? NULL : frame_registers(frame, i.a, call.path.count);
  if (results != NULL && call.path.count > 0)
    memmove(results, call.path.values, call.path.count * sizeof *results);
}

static void translate_return(Frame *frame, RawInstruction i) {
  uint32_t count_plus_one = i.opcode == BC_RETURN ? i.b : i.opcode == BC_RETURN1 ? 2 : 1;
  Call results = pass_registers(frame, i.a, count_plus_one, frame->call->wanted);
  leave(frame, &results);
}

static void translate_list(Frame *frame, RawInstruction i) {
  Call items = pass_registers(frame, i.a + 1, i.b == 0 ? 0 : i.b + 1, ALL_RESULTS);
  if (i.k)
    builder_refuse(frame->builder, "the function is too long");
  for (uint32_t n = 0; n < items.path.count; n++)
    path_set(frame->compiler, &frame->path, frame_get(frame, i.a),
             frame_integer(frame, (int64_t)i.c + n + 1), items.path.values[n]);
}

static void translate(Frame *frame, RawInstruction i) {
  switch (i.opcode) {
  case BC_MMBIN: /* where a metamethod would be called, the lane has exited */
  case BC_MMBINI:
  case BC_MMBINK:
  case BC_EXTRAARG:
    break;
  case BC_LOADNIL:
    for (uint32_t n = 0; n <= i.b; n++)
      frame_set(frame, i.a + n, symbol_of(frame->builder->nil));
    break;
  case BC_SETTABLE:
  case BC_SETI:
  case BC_SETFIELD:
    expression_store(frame, i);
    break;
  case BC_SETLIST:
    translate_list(frame, i);
    break;
  case BC_SELF:
    expression_self(frame, i);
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
      frame_set(frame, i.a, expression_value(frame, i));
    if (i.opcode == BC_LFALSESKIP)
      jump(frame, (int64_t)frame->at + 2);
  }
}

static bool enter(Frame *frame) {
  Host *host = frame->builder->host;
  const Path *arguments = &frame->call->path;
  Text dump;
  if (!host->dump(host, frame->function, &dump) ||
      !dump_read(dump, &frame->compiler->scratch, &frame->code)) {
    frame_refuse(frame);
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
    translate(&frame, dump_instruction(&frame.code, frame.at));
  }
  if (frame.path.lanes != SLOT_NONE)
    frame_refuse(&frame);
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
