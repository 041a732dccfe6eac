/*
 * Where a virtual table is needed whole. A record is built there and then, and its *forwarding*
 * field says so from there on. For any other table, or if that field is in doubt, the constructor
 * itself must make a real one.
 */
#ifndef WEIR_LIFT_COMPILER_VIRTUAL_H
#define WEIR_LIFT_COMPILER_VIRTUAL_H

#include "lift/compiler/path.h"

/* The real table, if one has been built of it on the path in hand; otherwise the symbol itself. */
Symbol symbol_resolve(Compiler *compiler, Symbol symbol);

/* Whether a resolved symbol is a virtual table of the function's own, with only text keys. */
bool symbol_is_record(const Compiler *compiler, Symbol symbol);

/* The symbol as no virtual table. If it `is_kept`, the item must never change. */
Symbol symbol_whole(Compiler *compiler, Symbol symbol, bool is_kept);

/* Says that a real table may hold such a value. */
void note_stored(Compiler *compiler, Symbol value);

#endif
