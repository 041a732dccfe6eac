#include "lift/compiler/compiler.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_WORK = 64 << 20, LEAST_WORK = 32 };

_Noreturn void compiler_refuse(Compiler *compiler, const char *format, ...) {
  int used =
      compiler->line > 0 ? sprintf(compiler->reason, "line %lld: ", (long long)compiler->line) : 0;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(compiler->reason + used, REASON_SIZE - (size_t)used, format, arguments);
  va_end(arguments);
  longjmp(compiler->escape, ESCAPE_REFUSED);
}

_Noreturn void compiler_restart(Compiler *compiler) {
  longjmp(compiler->escape, ESCAPE_RESTART);
}

_Noreturn void compiler_overflow(Compiler *compiler) {
  if (!compiler->has_unrolled)
    compiler_refuse(compiler, "the function is too long");
  compiler->notes.keeps_loops = true;
  compiler->work = 0;
  compiler_restart(compiler);
}

void *compiler_alloc(Compiler *compiler, Arena *arena, size_t size) {
  compiler->work += size + LEAST_WORK;
  if (compiler->work > MOST_WORK)
    compiler_overflow(compiler);
  void *memory = arena_alloc(arena, size);
  compiler_need(compiler, memory != NULL);
  return memset(memory, 0, size);
}

void compiler_require(Compiler *compiler, Assumption assumption) {
  if (!compiler_assume(compiler, assumption))
    compiler_refuse(compiler, assumption == ASSUME_C_LOCALE
                                  ? "handles text in a locale other than C"
                                  : "a basic type has its own __tostring");
}
