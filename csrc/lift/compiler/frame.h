/* One call of a Lua function, while it is being translated. */
#ifndef WEIR_LIFT_COMPILER_FRAME_H
#define WEIR_LIFT_COMPILER_FRAME_H

#include "lift/blocks.h"
#include "lift/compiler/call.h"

typedef struct Frame {
  const Call *call;
  Compiler *compiler;
  const Bytecode *bytecode;
  const Blocks *blocks;
  uint32_t base;   /* of its registers, in a path */
  Pack varargs;    /* their values are the registers that follow its own */
  Pack open;       /* what the last instruction wrote to an open span */
  Path **arriving; /* by block */
  Path *returned;
} Frame;

/* A function that lifted code makes. It is of use while the variables that it captures are. */
typedef struct Closure {
  Object object;
  const Bytecode *bytecode;
  const Frame *maker;
} Closure;

static inline Symbol *frame_register(const Frame *frame, uint32_t number) {
  return &frame->compiler->path->registers[frame->base + number];
}

Symbol frame_read(const Frame *frame, Operand operand);

/* The values of an instruction's `reads`. */
Pack frame_read_span(const Frame *frame, const Instruction *instruction);

/* Calls a function, and puts its results in an instruction's `writes`. */
void frame_call(Frame *frame, const Instruction *instruction, Symbol function, Pack arguments);

/* The closure, once the frame's registers from `first` on have gone out of scope. */
Symbol frame_outlived(const Frame *frame, Symbol symbol, uint32_t first);

/* The same for all variables. */
void frame_close(const Frame *frame, uint32_t first);

/* Translates one that does not end a block. */
void frame_translate(Frame *frame, const Instruction *instruction);

#endif
