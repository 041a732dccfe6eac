#include "lift/compiler/output.h"

#include "batch/compare.h"
#include "lift/compiler/emit.h"
#include "lift/compiler/virtual.h"

typedef struct Output {
  Compiler *compiler;
  Program *program;
  Path *kept;
  Field *fields; /* that the outputs are for, in the order of their keys */
  uint32_t count;
} Output;

static Symbol *result_of(const Path *path) {
  return &path->results.values[0];
}

/* Ends the lanes whose result has none of these types, and gives the others' path. */
static Path *keep_types(Compiler *compiler, Path *path, unsigned types, uint32_t end) {
  Symbol result = *result_of(path);
  compiler->path = path;
  Fork fork = emit_type_test(compiler, result, types);
  compiler->path = fork.failed;
  emit_end(compiler, end);
  if (fork.passed != NULL) {
    fork.passed->results.values = SCRATCH(compiler, Symbol, 1);
    *result_of(fork.passed) = symbol_narrowed(result, types);
  }
  return fork.passed;
}

static Path *select_paths(Compiler *compiler, Path *list, Role role) {
  Path *kept = NULL;
  while (list != NULL) {
    Path *path = list;
    list = list->next;
    if (role == ROLE_FILTER)
      path = keep_types(compiler, path, TYPES_TRUTHY & ~TYPE_NULL, BLOCK_DROP);
    else if (role_makes_item(role))
      path = keep_types(compiler, path, TYPES_ANY & ~TYPE_NIL,
                        role == ROLE_FILTER_MAP ? BLOCK_DROP : BLOCK_EXIT);
    paths_add(&kept, path);
  }
  return kept;
}

static bool is_the_item(Compiler *compiler, Symbol symbol) {
  return symbol.table == ITEM_TABLE ||
         symbol.slot == slot_input(compiler, INPUT_GLANCE, value_nil());
}

static Form choose_form(const Output *output, Role role) {
  bool are_items = true, are_records = true;
  for (Path *path = output->kept; path != NULL; path = path->next) {
    output->compiler->path = path;
    *result_of(path) = symbol_resolve(output->compiler, *result_of(path));
    are_items = are_items && is_the_item(output->compiler, *result_of(path));
    are_records = are_records && symbol_is_record(output->compiler, *result_of(path));
  }
  if (role == ROLE_FLAT_MAP)
    return FORM_VALUE;
  if (are_items || !role_makes_item(role))
    return FORM_EDIT;
  return are_records ? FORM_RECORD : FORM_VALUE;
}

static bool is_output(const Output *output, Path *path, uint32_t number) {
  const VirtualField *field = field_note(output->compiler, number);
  return output->program->form == FORM_EDIT
             ? path_has_changed(output->compiler, path, number)
             : field->table == result_of(path)->table && field->is_stored;
}

static void list_fields(Output *output) {
  Compiler *compiler = output->compiler;
  output->fields = SCRATCH(compiler, Field, field_count(compiler));
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    Path *path = output->kept;
    while (path != NULL && !is_output(output, path, i))
      path = path->next;
    Value key = field_note(compiler, i)->key;
    uint32_t place = 0;
    while (place < output->count && !value_equal(output->fields[place].key, key))
      place++;
    if (path != NULL && place == output->count)
      output->fields[output->count++].key = key;
  }
  sort_by_leading_value(output->fields, output->count, sizeof(Field));
}

static void describe_fields(const Output *output) {
  Compiler *compiler = output->compiler;
  Value *keys = compiler_alloc(compiler, compiler->arena, output->count * sizeof *keys);
  for (uint32_t i = 0; i < output->count; i++) {
    keys[i] = output->fields[i].key;
    compiler_need(compiler, value_copy(&keys[i], compiler->arena));
  }
  output->program->keys = keys;
  if (output->program->form != FORM_RECORD)
    return;
  output->program->shape = shape_new(
      compiler->arena, &(Shape){SHAPE_PLAIN, .count = output->count, .fields = output->fields});
  compiler_need(compiler, output->program->shape != NULL);
}

/* In a row two spellings may be one column, and only the data can tell. */
static void check_stores(Compiler *compiler) {
  for (uint32_t i = 0; i < field_count(compiler); i++) {
    const VirtualField *stored = field_note(compiler, i);
    if (stored->table != ITEM_TABLE || !stored->is_stored)
      continue;
    if (compiler->item_escapes)
      compiler_refuse(compiler, "changes the row, and also keeps it in a table or a variable");
    for (uint32_t j = 0; j < field_count(compiler) && stored->key.type == VALUE_TEXT; j++) {
      const VirtualField *other = field_note(compiler, j);
      if (j != i && other->table == ITEM_TABLE && other->key.type == VALUE_TEXT &&
          text_equal_in_any_case(value_as_text(stored->key), value_as_text(other->key)))
        compiler_refuse(compiler, "spells the field %s in two ways",
                        text_excerpt(value_as_text(other->key)).string);
    }
  }
}

static bool may_hold_nested(const Compiler *compiler, Symbol value) {
  return symbol_may_be(value, TYPES_NESTED) ||
         (symbol_may_be(value, TYPE_TABLE) && (compiler->notes.stored & TYPES_NESTED) != 0);
}

static bool may_hold_shared(const Compiler *compiler, Symbol value) {
  return value.is_shared || (symbol_may_be(value, TYPE_TABLE) && compiler->notes.stores_shared);
}

/* Makes whole values of those that go out together. Those of an edit go out with all of the item.
 */
static void export_values(Compiler *compiler, Symbol *values, uint32_t count, const Field *edited) {
  Symbol *nested = SCRATCH(compiler, Symbol, count);
  uint16_t nested_count = 0;
  for (uint32_t i = 0; i < count; i++)
    values[i] = symbol_whole(compiler, values[i], true);
  for (uint32_t i = 0; i < count; i++) {
    if (!may_hold_nested(compiler, values[i]) && !may_hold_shared(compiler, values[i]))
      continue;
    if (edited != NULL)
      EMIT(compiler, OP_NEED_UNSHARED, values[i],
           (Symbol){TYPES_CELL, .slot = slot_input(compiler, INPUT_FIELD, edited[i].key)});
    else if (may_hold_shared(compiler, values[i]))
      EMIT(compiler, OP_NEED_UNSHARED, values[i], symbol_nil());
    else
      nested[nested_count++] = values[i];
  }
  if (nested_count > 1)
    emit_op(compiler, (Op){OP_NEED_DISTINCT, .count = nested_count}, nested);
  for (uint32_t i = 0; i < count; i++) {
    if (symbol_may_be(values[i], TYPE_TABLE))
      values[i] = EMIT(compiler, OP_FREEZE, values[i]);
  }
}

/* The outputs of the path in hand that are the item's. */
static void find_item_outputs(const Output *output, Role role, Symbol *values) {
  Compiler *compiler = output->compiler;
  Form form = output->program->form;
  Symbol result = *result_of(compiler->path);
  if (role_makes_item(role) && form != FORM_VALUE &&
      result.slot != slot_input(compiler, INPUT_GLANCE, value_nil()))
    emit_need(compiler, result, TYPES_TRUTHY);
  uint16_t table = form == FORM_EDIT ? ITEM_TABLE : result.table;
  for (uint32_t i = 0; i < output->count; i++)
    values[i] = form == FORM_VALUE
                    ? result
                    : *path_field(compiler, compiler->path,
                                  field_number(compiler, table, output->fields[i].key));
  export_values(compiler, values, output->count, form == FORM_EDIT ? output->fields : NULL);
  if (role == ROLE_FLAT_MAP)
    values[0] = EMIT(compiler, OP_AS_ARRAY, values[0]);
  if (form == FORM_VALUE)
    output->program->types |= values[0].types;
}

static Symbol export_result(Compiler *compiler, Symbol result, Role role) {
  if (role == ROLE_FOLD && result.table > ITEM_TABLE)
    compiler_refuse(compiler, "folds into a table");
  if (role == ROLE_FOLD)
    return emit_need(compiler, result, TYPES_NUMBER | TYPES_BOOLEAN);
  export_values(compiler, &result, 1, NULL);
  return result;
}

void output_translate(Compiler *compiler, Path *returned, Role role, Program *program) {
  Output output = {compiler, program, .kept = select_paths(compiler, returned, role)};
  program->form = choose_form(&output, role);
  program->has_result = role == ROLE_KEY || role == ROLE_FOLD;
  if (program->form == FORM_VALUE) {
    output.count = 1;
  } else if (role != ROLE_FOLD) {
    list_fields(&output);
    describe_fields(&output);
  }
  uint32_t count = output.count + program->has_result;
  Slot *slots = SCRATCH(compiler, Slot, count);
  Symbol *values = SCRATCH(compiler, Symbol, count);
  for (uint32_t i = 0; i < count; i++)
    slots[i] = slot_add(compiler, (DraftSlot){.kind = SLOT_OUTPUT});
  for (Path *path = output.kept; path != NULL; path = path->next) {
    compiler->path = path;
    find_item_outputs(&output, role, values);
    if (program->has_result)
      values[output.count] = export_result(compiler, *result_of(path), role);
    for (uint32_t i = 0; i < count; i++)
      emit_move(compiler, slots[i], values[i]);
    emit_end(compiler, BLOCK_KEEP);
  }
  check_stores(compiler);
}
