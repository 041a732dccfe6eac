/* Adds operations to the path in hand, or does them at once if their inputs are known. */
#ifndef WEIR_LIFT_COMPILER_EMIT_H
#define WEIR_LIFT_COMPILER_EMIT_H

#include "lift/compiler/path.h"

/* `op` has all but its slots. An operation without a result gives an unusable symbol. */
Symbol emit_op(Compiler *compiler, Op op, const Symbol *inputs);

#define SYMBOLS(...) ((const Symbol[]){__VA_ARGS__})
#define OP_OF(code_, ...) ((Op){code_, .count = sizeof SYMBOLS(__VA_ARGS__) / sizeof(Symbol)})
#define EMIT(compiler, code, ...) emit_op(compiler, OP_OF(code, __VA_ARGS__), SYMBOLS(__VA_ARGS__))

/* Copies what a slot would have of the symbol: for a virtual table, only that it is a table. */
void emit_move(Compiler *compiler, Slot target, Symbol source);

/* Lets the lanes exit in which it has none of these types. */
Symbol emit_need(Compiler *compiler, Symbol symbol, unsigned types);

/* The paths of the lanes that pass a test and of the others. Either may be NULL. */
typedef struct Fork {
  Path *passed, *failed;
} Fork;

/* These leave no path in hand. */
Fork emit_test(Compiler *compiler, Op test, const Symbol *inputs);
Fork emit_type_test(Compiler *compiler, Symbol symbol, unsigned types);
void emit_end(Compiler *compiler, uint32_t block);

/* Refuses a symbol that has no place in a slot. */
void symbol_check(Compiler *compiler, Symbol symbol);

#endif
