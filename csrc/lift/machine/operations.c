#include "lift/machine/operations.h"

#include "lift/machine/scalar_text.h"
#include "lift/machine/scalar_value.h"

#define DEFINE_EVALUATE(NAME, name, inputs, types, traits)                                         \
  static Value evaluate_##name(const Value *in, Scope *scope) {                                    \
    return scalar_##name(in[0], in[(inputs) > 1], in[(inputs)-1], scope);                          \
  }
INLINED_OPERATIONS(DEFINE_EVALUATE)
TEST_OPERATIONS(DEFINE_EVALUATE)

#define ROW(NAME, name, inputs, types, traits)                                                     \
  [OP_##NAME] = {#name, evaluate_##name, inputs, types, traits},

const Operation OPERATIONS[OP_CODE_COUNT] = {INLINED_OPERATIONS(ROW) TEST_OPERATIONS(ROW)
                                                 CALLED_OPERATIONS(ROW)};
