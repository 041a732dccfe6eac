/*
 * The sink behind every writer. It encodes items and sends the bytes to files or to a function,
 * and ends with the count. lua/weir/files/encoding.lua and destination.lua make its nodes:
 *   path: the one file; or else
 *   keyed: each item's first key is the path of its file; or else
 *   send(bytes): takes the bytes, and may wait; or else
 *   gives: it is no sink, and its items are the bytes
 *   prepare(path): is called before each file is opened, and returns its *settings*
 *   prepare_late(is_empty): if it is there, gives new settings for the one file: at the end, should
 *     no item have come, and with `learns_columns` before the first
 *   wait(descriptor): returns once that has room, or for -1 after a moment
 *   starts_anew: with a checkpoint, its files cannot be added to, so its rows are journaled
 * The settings are `format`, one of `core.encoders`, with that format's options, and `append`,
 * `overwrite`, `sync`, `is_lines`, `owes_line_end`, `codec`, `contents` and `draft`; see
 * OutputOptions. At the end it sets `written`, the count.
 */
#ifndef WEIR_STREAM_FILES_WRITER_H
#define WEIR_STREAM_FILES_WRITER_H

#include "format/encoder.h"
#include "stream/run/stage.h"

typedef struct WriterFormat {
  const char *name; /* in `core.encoders` */
  /* Makes an encoder from the settings at this absolute index. Without memory: NULL, or raises. */
  Encoder *(*new_encoder)(lua_State *L, int settings);
} WriterFormat;

extern const StageClass writer_stage;

/* Adds a format to the table `core.encoders`, given `core` at the top. */
void writer_register_format(lua_State *L, const WriterFormat *format);

#endif
