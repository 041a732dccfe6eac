#include "lift/machine/machine.h"

#include <assert.h>

#include "batch/edit.h"
#include "lift/machine/vector.h"

typedef struct Machine {
  Binding binding;
  const Program *program;
  Batch input;
  Column **columns; /* by input: the one that has it, or NULL */
  Cells *slots;
  Value *registers; /* the slots of a single lane */
  Value *edited;    /* by lane, where items that are not stored by column are edited */
  Edit edit;
  Value accumulator;
  Scope scope;
} Machine;

static uint32_t count_item_outputs(const Program *program) {
  return program->output_count - program->has_result;
}

/* An item that is no record has had nothing stored in it. False without memory. */
static bool edit_item(Machine *machine, Lane lane) {
  const Cells *outputs = machine->slots + program_first_output(machine->program);
  Value item = machine->edited[lane] = batch_glance(&machine->input, lane);
  Edit *edit = &machine->edit;
  if (item.type != VALUE_RECORD)
    return true;
  if (item.as.record->shape != edit->from &&
      !edit_plan(edit, item.as.record->shape, machine->program->keys,
                 count_item_outputs(machine->program), machine->scope.arena))
    return false;
  Record *record = record_new(machine->scope.arena, edit->to);
  for (uint32_t i = 0; record != NULL && i < edit->to->count; i++) {
    int source = edit->sources[i];
    record->cells[i] = source >= 0 ? item.as.record->cells[source] : outputs[~source].values[lane];
  }
  machine->edited[lane] = value_record(record);
  return record != NULL;
}

/* Whether an input that no column has is the same for all lanes. */
static bool is_uniform(const Machine *machine, const Input *input) {
  return machine->input.shape != NULL && input->kind != INPUT_ITEM;
}

/* An input that no column has. False without memory. */
static bool make_input(Machine *machine, const Input *input, Lane lane, Value *value) {
  if (input->kind == INPUT_ITEM)
    return batch_item(&machine->input, lane, machine->scope.arena, value);
  *value =
      input->kind == INPUT_ACCUMULATOR ? machine->accumulator : batch_glance(&machine->input, lane);
  if (input->kind == INPUT_FIELD)
    *value = machine->input.shape == NULL && value_is_table(*value) ? value_get(*value, input->key)
                                                                    : value_nil();
  return true;
}

static bool fetch_input(Machine *machine, uint32_t number, Selection lanes) {
  const Input *input = &machine->program->inputs[number];
  Cells *cells = &machine->slots[machine->program->constant_count + number];
  if (machine->columns[number] != NULL) {
    *cells = (Cells){(Value *)column_cells(machine->columns[number]), UINT32_MAX};
    return true;
  }
  bool is_one = is_uniform(machine, input);
  *cells = (Cells){ARENA_NEW(machine->scope.arena, Value, is_one ? 1 : machine->input.size),
                   is_one ? 0 : UINT32_MAX};
  bool is_made = cells->values != NULL;
  for (uint32_t i = 0; is_made && i < (is_one ? 1 : lanes.count); i++)
    is_made =
        make_input(machine, input, lanes.lanes[i], &cells->values[lanes.lanes[i] & cells->mask]);
  return is_made;
}

static bool run_lanes(Binding *binding, Selection *lanes, Exits *exits) {
  Machine *machine = (Machine *)binding;
  const Program *program = machine->program;
  if (lanes->count == 0)
    return true;
  bool is_done = true;
  for (uint32_t i = 0; is_done && i < program->input_count; i++)
    is_done = fetch_input(machine, i, *lanes);
  is_done = is_done &&
            vector_run(program, machine->slots, machine->input.size, lanes, exits, &machine->scope);
  if (machine->scope.fuel < 0)
    exits->took_long = true;
  for (uint32_t i = 0; is_done && machine->edited != NULL && i < lanes->count; i++)
    is_done = edit_item(machine, lanes->lanes[i]);
  return is_done;
}

/* Runs the blocks on one lane's slots, and returns the block in which it ends. */
static uint32_t interpret(const Program *program, Value *registers, Scope *scope) {
  uint32_t number = FIRST_BLOCK;
  Value inputs[MOST_INPUTS];
  scope->fuel = FUEL_FOR_A_RUN;
  while (number >= FIRST_BLOCK) {
    const BasicBlock *block = &program->blocks[number];
    Value result = value_nil();
    scope->fuel -= block->count + 1;
    if (block->starts_loop && scope_is_spent(scope))
      return BLOCK_EXIT;
    for (const Op *op = block->ops; op < block->ops + block->count; op++) {
      for (uint16_t i = 0; i < op->count; i++)
        inputs[i] = registers[op->inputs[i]];
      scope->op = op;
      result = OPERATIONS[op->code].evaluate(inputs, scope);
      if (result.type == VALUE_EXIT)
        return BLOCK_EXIT;
      if (op->target != SLOT_NONE)
        registers[op->target] = result;
    }
    number = block->ends_in_test && result.as.boolean ? block->passed : block->next;
  }
  return number;
}

static uint32_t interpret_lane(Machine *machine, Lane lane) {
  const Program *program = machine->program;
  if (machine->registers == NULL) {
    machine->registers = ARENA_NEW(machine->scope.arena, Value, program->slot_count);
    if (machine->registers == NULL)
      return BLOCK_EXIT;
    memcpy(machine->registers, program->constants, program->constant_count * sizeof(Value));
  }
  Value *inputs = machine->registers + program->constant_count;
  for (uint32_t i = 0; i < program->input_count; i++) {
    if (machine->columns[i] != NULL)
      inputs[i] = column_cells(machine->columns[i])[lane];
    else if (!make_input(machine, &program->inputs[i], lane, &inputs[i]))
      return BLOCK_EXIT;
  }
  return interpret(program, machine->registers, &machine->scope);
}

static LaneFate run_lane(Binding *binding, Lane lane) {
  Machine *machine = (Machine *)binding;
  uint32_t end = interpret_lane(machine, lane), first = program_first_output(machine->program);
  if (end != BLOCK_KEEP)
    return end == BLOCK_DROP ? LANE_DROPPED : LANE_EXITED;
  for (uint32_t i = first; i < first + machine->program->output_count; i++) {
    assert(machine->registers[i].type < VALUE_TABLE);
    machine->slots[i].values[lane] = machine->registers[i];
  }
  return machine->edited == NULL || edit_item(machine, lane) ? LANE_KEPT : LANE_EXITED;
}

static Column *find_column(const Batch *batch, const Input *input) {
  if (batch->shape == NULL)
    return input->kind == INPUT_GLANCE || input->kind == INPUT_ITEM ? batch->columns[0] : NULL;
  int field = input->kind == INPUT_FIELD ? shape_find(batch->shape, input->key) : -1;
  return field < 0 ? NULL : batch->columns[field];
}

static Machine *machine_new(const Program *program, const Batch *batch, Arena *arena) {
  Machine *machine = ARENA_NEW(arena, Machine, 1);
  Column **columns = ARENA_NEW(arena, Column *, program->input_count);
  Cells *slots = ARENA_NEW(arena, Cells, program->slot_count);
  if (machine == NULL || columns == NULL || slots == NULL)
    return NULL;
  for (uint32_t i = 0; i < program->input_count; i++)
    columns[i] = find_column(batch, &program->inputs[i]);
  *machine = (Machine){{run_lanes, run_lane},
                       program,
                       *batch,
                       columns,
                       slots,
                       .scope = scope_new(arena, program->seed)};
  return machine;
}

static bool bind_edit(Machine *machine, Column *const *outputs, Batch *batch, Arena *arena) {
  const Program *program = machine->program;
  if (batch->shape != NULL)
    return edit_batch(batch, program->keys, outputs, count_item_outputs(program), arena);
  Batch edited;
  if (!batch_new(&edited, arena, NULL, batch->size))
    return false;
  batch->columns = edited.columns;
  machine->edited = edited.columns[0]->cells;
  return true;
}

Binding *machine_bind(const Program *program, Batch *batch, Arena *arena) {
  Machine *machine = machine_new(program, batch, arena);
  Column **outputs = ARENA_NEW(arena, Column *, program->output_count);
  if (machine == NULL || outputs == NULL)
    return NULL;
  for (uint32_t i = 0; i < program->output_count; i++) {
    outputs[i] = column_new(arena, batch->size);
    if (outputs[i] == NULL)
      return NULL;
    machine->slots[program_first_output(program) + i] = (Cells){outputs[i]->cells, UINT32_MAX};
  }
  if (program->form != FORM_EDIT) {
    batch->shape = program->shape;
    batch->columns = outputs;
  } else if (count_item_outputs(program) > 0 && !bind_edit(machine, outputs, batch, arena)) {
    return NULL;
  }
  if (program->has_result &&
      !batch_add_key(batch, (Key){.cells = outputs[program->output_count - 1]->cells}, arena))
    return NULL;
  machine->scope = scope_new(arena, program->seed);
  return &machine->binding;
}

uint32_t machine_fold(const Program *program, const Batch *batch, Accumulators accumulators,
                      Arena *arena) {
  Machine *machine = machine_new(program, batch, arena);
  uint32_t done = 0;
  for (int64_t fuel = FUEL_FOR_A_RUN; machine != NULL && done < batch->selection.count && fuel > 0;
       done++) {
    Value *accumulator =
        &accumulators.values[accumulators.ids == NULL ? 0 : accumulators.ids[done]];
    machine->accumulator = accumulator->type == VALUE_NIL ? accumulators.first : *accumulator;
    if ((type_of(machine->accumulator) & (TYPES_NUMBER | TYPES_BOOLEAN)) == 0 ||
        interpret_lane(machine, batch->selection.lanes[done]) != BLOCK_KEEP)
      break;
    *accumulator = machine->registers[program_first_output(program)];
    fuel -= FUEL_FOR_A_RUN - machine->scope.fuel;
  }
  return done;
}
