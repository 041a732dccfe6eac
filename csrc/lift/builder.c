#include "lift/builder.h"

#include <stdarg.h>
#include <stdio.h>

#include "batch/compare.h"

void builder_open(Builder *builder, Host *host, Arena *arena) {
  builder->host = host;
  builder->arena = arena;
  builder->count = 0;
  builder->line = 0;
  builder->is_refused = false;
  builder_add(builder, (Op){.code = OP_ALL});
  builder->nil = builder_constant(builder, value_nil());
  builder->marker = builder_constant(builder, table_marker());
}

void builder_refuse(Builder *builder, const char *format, ...) {
  if (builder->is_refused)
    return;
  builder->is_refused = true;
  int used =
      builder->line > 0 ? sprintf(builder->reason, "line %lld: ", (long long)builder->line) : 0;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(builder->reason + used, sizeof builder->reason - (size_t)used, format, arguments);
  va_end(arguments);
}

void *builder_alloc(Builder *builder, size_t size) {
  void *memory = builder->is_refused ? NULL : arena_alloc(builder->arena, size);
  if (memory == NULL)
    builder_refuse(builder, "not enough memory");
  return memory;
}

static Provenance either(Provenance a, Provenance b) {
  if (a.holding == HOLDS_SCALARS || b.holding == HOLDS_SCALARS)
    return a.holding == HOLDS_SCALARS ? b : a;
  bool agree = a.holding == b.holding && value_equal(a.root, b.root);
  return agree ? a : (Provenance){.holding = HOLDS_ANY};
}

static Provenance provenance_of(const Builder *builder, const Op *op) {
  const Provenance *known = builder->provenances;
  switch (op->code) {
  case OP_ITEM:
    return (Provenance){.holding = HOLDS_ITEM};
  case OP_FIELD:
    return (Provenance){HOLDS_FIELD, op->constant};
  case OP_GET:
    if (builder->ops[op->inputs[0]].code == OP_ITEM &&
        builder_known(builder, op->inputs[1]) != NULL)
      return (Provenance){HOLDS_FIELD, *builder_known(builder, op->inputs[1])};
    return known[op->inputs[0]];
  case OP_LOOK_UP:
    return (Provenance){.holding = HOLDS_ANY};
  case OP_COALESCE:
    return either(known[op->inputs[0]], known[op->inputs[1]]);
  case OP_CHOOSE:
    return either(known[op->inputs[1]], known[op->inputs[3]]);
  default:
    return (Provenance){.holding = HOLDS_SCALARS};
  }
}

Slot builder_add(Builder *builder, Op op) {
  if (builder->count == MOST_OPS)
    builder_refuse(builder, "the function is too long");
  Slot *inputs = op.count > 0 ? builder_alloc(builder, op.count * sizeof *inputs) : NULL;
  if (builder->is_refused)
    return builder->nil;
  if (inputs != NULL)
    op.inputs = memcpy(inputs, op.inputs, op.count * sizeof *inputs);
  builder->provenances[builder->count] = provenance_of(builder, &op);
  builder->ops[builder->count] = op;
  return (Slot)builder->count++;
}

Slot builder_constant(Builder *builder, Value value) {
  return builder_add(builder, (Op){.code = OP_CONSTANT, .constant = value});
}

const Value *builder_known(const Builder *builder, Slot slot) {
  return builder->ops[slot].code == OP_CONSTANT ? &builder->ops[slot].constant : NULL;
}

Slot builder_union(Builder *builder, Slot a, Slot b) {
  if (a == SLOT_NONE || b == SLOT_NONE)
    return a == SLOT_NONE ? b : a;
  Slot first = a < b ? a : b, second = a < b ? b : a;
  if (second == first + 1 && builder->ops[second].code == OP_OTHERWISE)
    return builder->ops[first].where;
  return BUILD(builder, OP_UNION, SLOT_ALL, a, b);
}

static bool can_exit(OpCode code) {
  return code < OP_IS_TRUE && code != OP_NOT && code != OP_COALESCE;
}

static void mark_needed(Builder *builder, const Program *program) {
  for (uint32_t slot = builder->count; slot-- > 0;) {
    Op *op = &builder->ops[slot];
    op->is_needed = op->is_needed || can_exit(op->code) || slot == program->kept ||
                    slot == program->item || slot == program->result;
    builder->ops[op->where].is_needed |= op->is_needed;
    for (uint32_t i = 0; i < op->count; i++)
      builder->ops[op->inputs[i]].is_needed |= op->is_needed;
  }
}

static void mark_hoisted(Builder *builder) {
  for (uint32_t slot = 0; slot < builder->count; slot++) {
    Op *op = &builder->ops[slot];
    op->is_hoisted = op->where == SLOT_ALL && (op->code < OP_IS_EQUAL || op->code == OP_CONSTANT ||
                                               op->code == OP_ITEM || op->code == OP_FIELD);
    for (uint32_t i = 0; i < op->count; i++)
      op->is_hoisted &= builder->ops[op->inputs[i]].is_hoisted;
  }
}

void builder_finish(Builder *builder, Program *program) {
  Op *ops = builder_alloc(builder, builder->count * sizeof *ops);
  if (ops == NULL)
    return;
  mark_needed(builder, program);
  mark_hoisted(builder);
  program->ops = memcpy(ops, builder->ops, builder->count * sizeof *ops);
  program->count = builder->count;
}
