/* One call of a Lua function, while it is being translated. */
#ifndef WEIR_LIFT_FRAME_H
#define WEIR_LIFT_FRAME_H

#include "lift/call.h"
#include "lift/dump.h"

typedef struct Frame {
  Call *call;
  Compiler *compiler;
  Builder *builder;
  const Object *function;
  Prototype code;
  Path *arriving; /* by instruction */
  Path path;      /* the one in hand; its values are the registers */
  Path returned;
  uint32_t at;
  uint32_t top; /* after a call that gave all its results */
} Frame;

static inline void frame_refuse(const Frame *frame) {
  builder_refuse(frame->builder, "its bytecode is not understood");
}

/* The registers from `first` on, of which there must be `count`; or else NULL. */
static inline Symbol *frame_registers(const Frame *frame, uint32_t first, uint32_t count) {
  if (first > frame->path.count || count > frame->path.count - first)
    frame_refuse(frame);
  return frame->builder->is_refused ? NULL : frame->path.values + first;
}

static inline Symbol frame_get(const Frame *frame, uint32_t number) {
  const Symbol *symbol = frame_registers(frame, number, 1);
  return symbol != NULL ? *symbol : symbol_of(frame->builder->nil);
}

static inline void frame_set(const Frame *frame, uint32_t number, Symbol value) {
  Symbol *symbol = frame_registers(frame, number, 1);
  if (symbol != NULL)
    *symbol = value;
}

static inline Slot frame_slot(const Frame *frame, uint32_t number) {
  return symbol_slot(frame->compiler, frame_get(frame, number));
}

static inline Symbol frame_integer(const Frame *frame, int64_t number) {
  return symbol_known(frame->compiler, value_integer(number));
}

/* An object is true and is not nil, as any table is. */
static inline Slot frame_slot_to_test(const Frame *frame, Symbol symbol) {
  return symbol.object != NULL ? frame->builder->marker : symbol_slot(frame->compiler, symbol);
}

#endif
