#include "lift/lifted.h"

#include "base/memory.h"
#include "lift/call.h"
#include "lift/machine.h"
#include "lift/output.h"

static bool compile(Compiler *compiler, const Object *function, Role role, Program *program) {
  Builder *builder = &compiler->builder;
  Symbol arguments[2];
  uint32_t count = 0;
  if (role == ROLE_FOLD)
    arguments[count++] = symbol_of(builder_add(builder, (Op){.code = OP_ACCUMULATOR}));
  arguments[count++] = program->needs_records
                           ? (Symbol){.slot = builder->marker, .table = ITEM_TABLE}
                           : symbol_of(builder_add(builder, (Op){.code = OP_ITEM}));
  Call call = {compiler, {SLOT_ALL, NULL, arguments, count}, 1, 0};
  call_translate(&call, (Symbol){.slot = SLOT_NONE, .object = function});
  if (call.path.lanes == SLOT_NONE)
    builder_refuse(builder, "never returns");
  if (!builder->is_refused)
    output_translate(compiler, &call.path, role, program);
  builder_finish(builder, program);
  return !builder->is_refused;
}

static const Program *program_for(const Lifted *lifted, const Batch *batch) {
  bool takes_rows =
      lifted->for_values.ops == NULL || (batch->shape != NULL && lifted->for_rows.ops != NULL);
  return takes_rows ? &lifted->for_rows : &lifted->for_values;
}

typedef struct LiftedBinding {
  Binding binding;
  const Program *program;
  Batch input, output;
  Arena *arena;
} LiftedBinding;

static void copy_cells(const Value *to, const Value *from, Selection lanes) {
  for (uint32_t i = 0; i < lanes.count; i++)
    ((Value *)to)[lanes.lanes[i]] = from[lanes.lanes[i]];
}

static bool run_lifted(Binding *binding, Selection *lanes, Exits *exits) {
  const LiftedBinding *bound = (LiftedBinding *)binding;
  Batch made = bound->input;
  made.selection = *lanes;
  if (!machine_run(bound->program, &made, exits, bound->arena))
    return false;
  *lanes = made.selection;
  for (uint32_t i = 0; i < batch_width(&made); i++) {
    if (made.columns[i] != bound->output.columns[i])
      copy_cells(bound->output.columns[i]->cells, made.columns[i]->cells, *lanes);
  }
  for (uint32_t i = bound->input.key_count; i < made.key_count; i++)
    copy_cells(bound->output.keys[i].cells, made.keys[i].cells, *lanes);
  return true;
}

static bool has_column(const Batch *batch, const Column *column) {
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (batch->columns[i] == column)
      return true;
  }
  return false;
}

/* A run on no lanes gives the output's form. */
static Binding *bind_lifted(const Kernel *kernel, Batch *batch, Arena *arena) {
  const Batch input = *batch;
  const Program *program = program_for((const Lifted *)kernel, batch);
  LiftedBinding *bound = ARENA_NEW(arena, LiftedBinding, 1);
  batch->selection.count = 0;
  if (bound == NULL || !machine_run(program, batch, NULL, arena))
    return NULL;
  batch->selection = input.selection;
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (!has_column(&input, batch->columns[i]) &&
        (batch->columns[i]->cells = ARENA_NEW(arena, Value, batch->size)) == NULL)
      return NULL;
  }
  for (uint32_t i = input.key_count; i < batch->key_count; i++) {
    if ((((Key *)batch->keys)[i].cells = ARENA_NEW(arena, Value, batch->size)) == NULL)
      return NULL;
  }
  *bound = (LiftedBinding){{run_lifted, NULL}, program, input, *batch, arena};
  return &bound->binding;
}

uint32_t lifted_fold(const Lifted *lifted, const Batch *batch, Value *accumulator, Arena *arena) {
  return machine_fold(program_for(lifted, batch), batch, accumulator, arena);
}

bool lifted_compile(Lifted *lifted, Host *host, const Object *function, Role role,
                    char reason[REASON_SIZE]) {
  Compiler *compiler = memory_alloc(sizeof *compiler);
  memcpy(reason, "not enough memory", sizeof "not enough memory");
  lifted->kernel.bind = bind_lifted;
  lifted->for_rows.needs_records = true;
  Program *programs[] = {&lifted->for_rows, &lifted->for_values};
  for (int i = 0; compiler != NULL && i < 2; i++) {
    builder_open(&compiler->builder, host, &lifted->arena);
    compiler->scratch = (Arena){0};
    compiler->tables = ITEM_TABLE;
    compiler->work = 0;
    compiler->stores_in_value = false;
    if (!compile(compiler, function, role, programs[i]) && (i == 0 || !compiler->stores_in_value))
      memcpy(reason, compiler->builder.reason, REASON_SIZE);
    arena_free(&compiler->scratch);
  }
  memory_free(compiler);
  return lifted->for_rows.ops != NULL || lifted->for_values.ops != NULL;
}

void lifted_free(Lifted *lifted) {
  arena_free(&lifted->arena);
}
