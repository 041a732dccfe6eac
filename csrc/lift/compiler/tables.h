/* Making, reading and writing tables of every kind, on the path in hand. */
#ifndef WEIR_LIFT_COMPILER_TABLES_H
#define WEIR_LIFT_COMPILER_TABLES_H

#include "lift/compiler/path.h"

/* `{}` */
Symbol tables_new(Compiler *compiler, const void *constructor);

/* `table[key]`, and `table[key] = value`. */
Symbol tables_get(Compiler *compiler, Symbol table, Symbol key);
void tables_set(Compiler *compiler, Symbol table, Symbol key, Symbol value);

/* A table as an operation can read it. */
Symbol tables_to_read(Compiler *compiler, Symbol table);

/* A table as an operation can change it; it refuses any that is not the function's own. */
Symbol tables_to_change(Compiler *compiler, Symbol table);

/* Gives the types, and whether it is shared, to a value that was taken out of a table. */
Symbol tables_describe_content(const Compiler *compiler, Symbol table, Symbol value);

#endif
