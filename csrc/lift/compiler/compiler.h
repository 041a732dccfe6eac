/*
 * The compiler runs a function on symbols in place of values, and emits the operations that it
 * cannot do at once. Calls are inlined, so what is known flows through them.
 *
 * A pass assumes the best: that a variable is the same in each round of a loop, and that a table
 * need not exist. Where it learns better it takes a note, and another pass starts from the notes.
 * A refusal or a new pass leaves by a long jump, which never leaves the compiler; so all memory
 * here is in arenas or belongs to the Compiler.
 */
#ifndef WEIR_LIFT_COMPILER_COMPILER_H
#define WEIR_LIFT_COMPILER_COMPILER_H

#include <setjmp.h>

#include "lift/compiler/draft.h"
#include "lift/host.h"

enum { REASON_SIZE = 200 };

typedef enum Escape { ESCAPE_NONE, ESCAPE_RESTART, ESCAPE_REFUSED } Escape;

/* What the passes have learned. */
typedef struct Notes {
  struct Code *codes;
  struct LoopNote *loops;
  Buffer sites;  /* of table constructors */
  Buffer fields; /* of virtual tables */
  Types stored;  /* in real tables */
  bool stores_shared;
  bool keeps_loops; /* unrolled, the function was too long */
} Notes;

typedef struct Compiler {
  Host *host;
  Arena *arena;  /* of the program */
  Arena lasting; /* for all passes */
  Notes notes;
  uint64_t seed;
  size_t work;
  jmp_buf escape;
  char *reason;
  /* the pass in hand */
  Arena scratch;
  Draft draft;
  struct Path *path; /* NULL where no lane comes */
  uint64_t context;  /* tells apart the inlined and unrolled copies of an instruction */
  int64_t line;      /* of the user's own function, also while in a helper */
  bool item_escapes;
  bool has_unrolled;
  bool has_new_notes; /* so its program is of no use */
} Compiler;

/* The reason is worded to follow "line 3: ". */
_Noreturn void compiler_refuse(Compiler *compiler, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

_Noreturn void compiler_restart(Compiler *compiler);

/* Refuses, unless a pass that unrolls no loop may do better. */
_Noreturn void compiler_overflow(Compiler *compiler);

/* Refuses if memory has run out. */
static inline void compiler_need(Compiler *compiler, bool has_memory) {
  if (!has_memory)
    compiler_refuse(compiler, "not enough memory");
}

/* Zeroed memory. Every use counts towards a limit on the work. */
void *compiler_alloc(Compiler *compiler, Arena *arena, size_t size);

#define SCRATCH(compiler, Type, count)                                                             \
  ((Type *)compiler_alloc((compiler), &(compiler)->scratch, sizeof(Type) * (count)))

/* Refuses unless the host can vouch for it. */
void compiler_require(Compiler *compiler, Assumption assumption);

static inline bool compiler_assume(const Compiler *compiler, Assumption assumption) {
  return compiler->host->assume(compiler->host, assumption);
}

#endif
