/* A program as text: a line for each block, and one for each operation. */
#include <stdio.h>

#include "batch/shape.h"
#include "lift/machine/program.h"
#include "lift/machine/scalar.h"

static void print(Buffer *out, const char *text) {
  buffer_append(out, text, strlen(text));
}

static void print_number(Buffer *out, const char *prefix, Value number) {
  char text[NUMBER_TEXT_SIZE];
  print(out, prefix);
  buffer_append(out, text, number_write(number, text));
}

static void print_value(Buffer *out, Value value) {
  if (value_is_number(value))
    print_number(out, "", value);
  else if (value.type == VALUE_TEXT)
    print(out, text_excerpt(value_as_text(value)).string);
  else if (value.type == VALUE_BOOLEAN)
    print(out, value.as.boolean ? "true" : "false");
  else
    print(out, value.type == VALUE_NIL ? "nil" : value.type == VALUE_NULL ? "null" : "{...}");
}

static void print_field(Buffer *out, const char *table, Value key) {
  print(out, table);
  print(out, "[");
  print_value(out, key);
  print(out, "]");
}

static void print_output(Buffer *out, const Program *program, uint32_t number) {
  if (program->form == FORM_VALUE || (program->has_result && number + 1 == program->output_count))
    print(out, "result");
  else
    print_field(out, "result",
                program->form == FORM_EDIT ? program->keys[number]
                                           : program->shape->fields[number].key);
}

static void print_slot(Buffer *out, const Program *program, Slot slot) {
  static const char *const inputs[] = {"item", "whole item", "item", "accumulator"};
  uint32_t first_output = program_first_output(program);
  if (slot < program->constant_count) {
    print_value(out, program->constants[slot]);
  } else if (slot < first_output) {
    const Input *input = &program->inputs[slot - program->constant_count];
    if (input->kind == INPUT_FIELD)
      print_field(out, "item", input->key);
    else
      print(out, inputs[input->kind]);
  } else if (slot < first_output + program->output_count) {
    print_output(out, program, slot - first_output);
  } else {
    print_number(out, "v", value_integer(slot - first_output - program->output_count));
  }
}

static void print_types(Buffer *out, Types types) {
  static const char *const names[] = {"nil",   "null",   "true",   "integer", "float", "text",
                                      "array", "record", "opaque", "table",   "false"};
  bool is_inverse = __builtin_popcount(types) > (int)(sizeof names / sizeof *names) / 2;
  const char *separator = is_inverse ? ": not " : ": ";
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if ((types >> i & 1) != is_inverse) {
      print(out, separator);
      print(out, names[i]);
      separator = " or ";
    }
  }
}

static void print_op(Buffer *out, const Program *program, const Op *op) {
  if (op->target != SLOT_NONE) {
    print_slot(out, program, op->target);
    print(out, " = ");
  }
  print(out, OPERATIONS[op->code].name);
  print(out, "(");
  for (uint16_t i = 0; i < op->count; i++) {
    print(out, i > 0 ? ", " : "");
    print_slot(out, program, op->inputs[i]);
  }
  if (op->types != 0)
    print_types(out, op->types);
  print(out, ")");
}

static void print_jump(Buffer *out, uint32_t block) {
  static const char *const ends[] = {"keep", "drop", "exit"};
  if (block < FIRST_BLOCK)
    print(out, ends[block]);
  else
    print_number(out, "goto ", value_integer(block - FIRST_BLOCK));
  print(out, "\n");
}

void program_print(const Program *program, Buffer *out) {
  for (uint32_t number = FIRST_BLOCK; number < program->block_count; number++) {
    const BasicBlock *block = &program->blocks[number];
    print_number(out, "", value_integer(number - FIRST_BLOCK));
    print(out, ":\n");
    for (uint32_t i = 0; i < block->count; i++) {
      bool is_test = block->ends_in_test && i + 1 == block->count;
      print(out, is_test ? "  if " : "  ");
      print_op(out, program, &block->ops[i]);
      print(out, is_test ? " then " : "\n");
      if (is_test)
        print_jump(out, block->passed);
    }
    print(out, "  ");
    print_jump(out, block->next);
  }
}
