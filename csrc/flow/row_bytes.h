/*
 * A row as the bytes that a flow's file holds. They are a stored format: a change to them needs a
 * new version in lua/weir/flow/storage.lua, and these must still be read.
 *
 * A row is a value and then the CRC-32 of that, in 4 bytes. A value is a tag of one byte, and then:
 *
 *   0, 1, 2, 3  absent, null, false, true   nothing
 *   4           integer                     a number, zigzag: 0, -1, 1, -2 are 0, 1, 2, 3
 *   5           float                       its 8 bytes
 *   6           text                        its length, and its bytes
 *   7, 8        array, marked array         its length, and its values
 *   9 to 12     plain table, object, row,   the count of its fields; twice the count of those that
 *               row without a header        are declared, plus 1 if it is complete; and for each
 *                                           field its key, 1 if it is untyped or else 0, its value
 *
 * Numbers have 7 bits a byte, and the high bit in all bytes but the last. Low bytes come first.
 */
#ifndef WEIR_FLOW_ROW_BYTES_H
#define WEIR_FLOW_ROW_BYTES_H

#include "base/buffer.h"
#include "batch/shape.h"

/* Fills the buffer. */
bool row_to_bytes(Value row, Buffer *bytes, Problem *problem);

/* The row stands on the bytes and the arena. Damage is a problem of data. */
bool row_from_bytes(Text bytes, Arena *arena, Value *row, Problem *problem);

#endif
