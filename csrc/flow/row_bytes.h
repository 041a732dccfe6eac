/*
 * A row as the bytes that a flow's file holds: a value as in batch/stored.h, and then the CRC-32 of
 * that, in 4 bytes. A change needs a new version in lua/weir/flow/storage.lua.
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
