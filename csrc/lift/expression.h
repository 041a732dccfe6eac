/* The instructions that compute or store a value, and send no lane elsewhere. */
#ifndef WEIR_LIFT_EXPRESSION_H
#define WEIR_LIFT_EXPRESSION_H

#include "lift/frame.h"

/* The value that an instruction gives register A. */
Symbol expression_value(Frame *frame, RawInstruction i);

/* The test of a comparison, which stands on `inputs`. */
Op expression_test(const Frame *frame, RawInstruction i, Slot inputs[2]);

/* A method of a column is taken for one of text. */
void expression_self(const Frame *frame, RawInstruction i);

/* SETTABLE, SETI and SETFIELD. */
void expression_store(Frame *frame, RawInstruction i);

#endif
