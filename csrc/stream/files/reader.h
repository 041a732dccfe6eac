/*
 * The stage behind every reader. It takes bytes from files or from its input stage, and hands on
 * what a format's decoder makes of them. lua/weir/files/source.lua makes its nodes:
 *   format: one of `core.formats`, which reads its own options from the node
 *   list_files(node): the *files* to read in turn; absent if an input stage gives the bytes
 *   file_column: the name of one that rows gain, with the path of their file
 *   take_heading(node, names, title, file, types): for a format that has a Heading
 *   wait(descriptor): returns once that can be read
 *   is_text, refuses_binary, encoding, block_size: see InputOptions
 *   threads: the most that may decode a file
 * A file has a `name` for errors, a `size` or -1, and perhaps a `limit` and a `codec`; see
 * InputOptions. Its name is its path, unless it has `open(node)`. That is called before its decoder
 * is made, and returns a function that gives its next bytes, and false after the last.
 * With a checkpoint it has a `place` (bookmark.h), or else is read `for_header` alone.
 * The stage keeps the node's `bytes_read` up to date, and sets `bytes_total` if that is known.
 */
#ifndef WEIR_STREAM_FILES_READER_H
#define WEIR_STREAM_FILES_READER_H

#include "format/decoder.h"
#include "stream/run/stage.h"

typedef struct ReaderFormat {
  const char *name; /* in `core.formats` */
  /*
   * Makes a decoder from the node at this absolute index, which outlives it and has `max_row`.
   * Without memory it returns NULL or raises.
   */
  Decoder *(*new_decoder)(lua_State *L, int node);
} ReaderFormat;

extern const StageClass reader_stage, follower_stage;

/* Adds a format to the table `core.formats`, given `core` at the top. */
void reader_register_format(lua_State *L, const ReaderFormat *format);

#endif
