/*
 * The stages behind weir_from_arrow and weir_to_arrow; lua/weir/files/arrow.lua makes their nodes.
 *   from_arrow: `import`, an ArrowImport; and choose(node), which returns the numbers of the
 * columns to read to_arrow: `export`, an ArrowExport; and describe(node), which returns what
 * node_layout reads. It gives `true` each time that an array is ready to be taken, and at the end
 * if it has rows.
 */
#ifndef WEIR_STREAM_FILES_ARROW_STAGES_H
#define WEIR_STREAM_FILES_ARROW_STAGES_H

#include "format/arrow/export.h"
#include "format/arrow/import.h"
#include "stream/run/stage.h"

/* A stream that has been taken over. Its run releases it. */
typedef struct ArrowImport {
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  ArrowColumn row;
  Arena arena;
} ArrowImport;

/* The problem with a call of the stream that gave this code. Returns false. */
bool arrow_import_fail(ArrowImport *import, int code, Problem *problem);

extern const StageClass from_arrow_stage, to_arrow_stage;

#endif
