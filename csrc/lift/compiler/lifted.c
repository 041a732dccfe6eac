#include "lift/compiler/lifted.h"

#include "base/hash.h"
#include "lift/compiler/call.h"
#include "lift/compiler/output.h"
#include "lift/machine/machine.h"

static void start_pass(Compiler *compiler) {
  arena_reset(compiler->arena);
  arena_reset(&compiler->scratch);
  draft_free(&compiler->draft);
  compiler->context = 0;
  compiler->line = 0;
  compiler->item_escapes = compiler->has_unrolled = compiler->has_new_notes = false;
  compiler->path = SCRATCH(compiler, Path, 1);
  compiler->path->block = block_add(compiler);
}

static void check_notes(Compiler *compiler) {
  if (compiler->has_new_notes)
    compiler_restart(compiler);
}

static void translate(Compiler *compiler, const Object *function, Role role, Program *program) {
  const Symbol arguments[] = {
      {TYPES_NUMBER | TYPES_BOOLEAN, .slot = slot_input(compiler, INPUT_ACCUMULATOR, value_nil())},
      {TYPES_CELL & ~TYPE_NIL, slot_input(compiler, INPUT_GLANCE, value_nil()),
       .table = ITEM_TABLE}};
  bool is_fold = role == ROLE_FOLD;
  Path *returned =
      call_paths(&(Call){compiler, symbol_known(value_opaque(function)),
                         pack_of(compiler, arguments + !is_fold, 1U + is_fold), .wanted = 1});
  check_notes(compiler);
  if (returned == NULL)
    compiler_refuse(compiler, "never returns");
  *program = (Program){.seed = compiler->seed};
  output_translate(compiler, returned, role, program);
  check_notes(compiler);
  compiler_need(compiler,
                draft_finish(&compiler->draft, program, compiler->arena, &compiler->scratch));
}

static bool make_passes(Compiler *compiler, const Object *function, Role role, Program *program) {
  if (setjmp(compiler->escape) == ESCAPE_REFUSED)
    return false;
  start_pass(compiler);
  translate(compiler, function, role, program);
  return true;
}

static Binding *bind_lifted(const Kernel *kernel, Batch *batch, Arena *arena) {
  return machine_bind(&((const Lifted *)kernel)->program, batch, arena);
}

bool lifted_compile(Lifted *lifted, Host *host, const Object *function, Role role,
                    char reason[REASON_SIZE]) {
  Compiler compiler = {host, &lifted->arena, .seed = hash_new_seed(), .reason = reason};
  lifted->kernel.bind = bind_lifted;
  bool is_lifted = make_passes(&compiler, function, role, &lifted->program);
  draft_free(&compiler.draft);
  buffer_free(&compiler.notes.sites);
  buffer_free(&compiler.notes.fields);
  arena_free(&compiler.scratch);
  arena_free(&compiler.lasting);
  return is_lifted;
}

void lifted_free(Lifted *lifted) {
  arena_free(&lifted->arena);
}
