#include "lift/machine.h"

static bool start(Machine *machine, const Program *program, const Batch *batch, Arena *arena) {
  machine->program = program;
  machine->batch = batch;
  machine->arena = arena;
  machine->has_exits = false;
  memset(machine->exited, 0, batch->size);
  machine->results = ARENA_NEW(arena, Result, program->count);
  for (uint32_t i = 0; machine->results != NULL && i < program->count; i++) {
    bool is_constant = program->ops[i].code == OP_CONSTANT;
    machine->results[i] =
        (Result){.cells = &program->ops[i].constant, .mask = is_constant ? 0 : UINT32_MAX};
  }
  return machine->results != NULL;
}

/* The lanes that have not exited. */
static bool keep_staying(const Machine *machine, Selection *lanes) {
  Lane *staying = machine->has_exits ? ARENA_NEW(machine->arena, Lane, lanes->count) : NULL;
  uint32_t count = 0;
  for (uint32_t i = 0; staying != NULL && i < lanes->count; i++) {
    staying[count] = lanes->lanes[i];
    count += !machine->exited[lanes->lanes[i]];
  }
  if (staying != NULL)
    *lanes = (Selection){staying, count};
  return staying != NULL || !machine->has_exits;
}

static bool select_lanes(Machine *machine) {
  const Batch *batch = machine->batch;
  Selection lanes = batch->selection;
  if (machine->program->needs_records && batch->shape == NULL) {
    const Value *items = column_cells(batch->columns[0]);
    for (uint32_t i = 0; i < lanes.count; i++) {
      if (items[lanes.lanes[i]].type != VALUE_RECORD)
        machine_exit(machine, lanes.lanes[i]);
    }
  }
  machine->results[SLOT_ALL].lanes = lanes;
  return keep_staying(machine, &machine->results[SLOT_ALL].lanes);
}

/* NULL without memory. */
static Column *as_column(const Machine *machine, Slot slot) {
  const Result *result = &machine->results[slot];
  Column *column = column_new(machine->arena, result->mask == 0 ? machine->batch->size : 0);
  if (column != NULL && result->mask != 0)
    column->cells = (Value *)result->cells;
  for (uint32_t lane = 0; column != NULL && result->mask == 0 && lane < machine->batch->size;
       lane++)
    column->cells[lane] = *result->cells;
  return column;
}

static bool stays_as_columns(const Machine *machine, Slot slot) {
  OpCode code = machine->program->ops[slot].code;
  return slot == machine->program->item &&
         (code == OP_RECORD || (code == OP_EDIT && machine->batch->shape != NULL));
}

static bool set_items(const Machine *machine, Batch *output) {
  Slot item = machine->program->item;
  const Op *op = &machine->program->ops[item];
  bool is_split = stays_as_columns(machine, item);
  Edit edit = {.to = is_split && op->code == OP_RECORD ? op->data : NULL};
  if (is_split && op->code == OP_EDIT && !edit_plan(&edit, output->shape, op, machine->arena))
    return false;
  output->shape = edit.to;
  Column **columns = ARENA_NEW(machine->arena, Column *, batch_width(output));
  for (uint32_t i = 0; columns != NULL && i < batch_width(output); i++) {
    int source = edit.sources != NULL ? edit.sources[i] : ~(int)i;
    columns[i] = source >= 0 ? output->columns[source]
                             : as_column(machine, is_split ? op->inputs[~source] : item);
    if (columns[i] == NULL)
      return false;
  }
  output->columns = columns;
  return columns != NULL;
}

static bool finish(const Machine *machine, Batch *output, Exits *exits) {
  const Program *program = machine->program;
  for (uint32_t i = 0; machine->has_exits && i < output->selection.count; i++) {
    if (machine->exited[output->selection.lanes[i]])
      exits_add(exits, output->selection.lanes[i]);
  }
  output->selection =
      program->kept == SLOT_NONE ? selection_all(0) : machine->results[program->kept].lanes;
  if (!keep_staying(machine, &output->selection) ||
      (program->item != SLOT_NONE && !set_items(machine, output)))
    return false;
  if (program->result == SLOT_NONE)
    return true;
  const Column *key = as_column(machine, program->result);
  return key != NULL && batch_add_key(output, (Key){.cells = key->cells}, machine->arena);
}

bool machine_run(const Program *program, Batch *batch, Exits *exits, Arena *arena) {
  Machine machine;
  const Batch input = *batch;
  if (!start(&machine, program, &input, arena) || !select_lanes(&machine))
    return false;
  for (uint32_t slot = 0; slot < program->count; slot++) {
    if (program->ops[slot].is_needed && !stays_as_columns(&machine, (Slot)slot) &&
        !machine_step(&machine, (Slot)slot))
      return false;
  }
  return finish(&machine, batch, exits);
}

uint32_t machine_fold(const Program *program, const Batch *batch, Value *accumulator,
                      Arena *arena) {
  Machine machine;
  Slot *steps = ARENA_NEW(arena, Slot, program->count);
  uint32_t count = 0, done = 0;
  if (steps == NULL || !start(&machine, program, batch, arena) || !select_lanes(&machine))
    return 0;
  for (uint32_t slot = 0; slot < program->count; slot++) {
    const Op *op = &program->ops[slot];
    if (op->code == OP_ACCUMULATOR)
      machine.results[slot] = (Result){.cells = accumulator};
    else if (op->is_needed && !op->is_hoisted)
      steps[count++] = (Slot)slot;
    else if (op->is_needed && !machine_step(&machine, (Slot)slot))
      return 0;
  }
  for (; done < batch->selection.count && !machine.exited[batch->selection.lanes[done]]; done++) {
    Lane lane = batch->selection.lanes[done];
    machine.results[SLOT_ALL].lanes = (Selection){&batch->selection.lanes[done], 1};
    for (uint32_t i = 0; i < count; i++) {
      if (!machine_step(&machine, steps[i]))
        return done;
    }
    Value next =
        machine.exited[lane] ? value_nil() : result_at(&machine.results[program->result], lane);
    if (!value_is_number(next) && next.type != VALUE_BOOLEAN)
      break;
    *accumulator = next;
  }
  return done;
}
