/*
 * The stage behind `columns = "all"`. It holds rows back, on disk, until its input has ended. Then
 * it calls its node's `take_columns(node, names)`, and gives them again with their places. The node
 * also has what lua/weir/relation/holding.lua adds.
 */
#ifndef WEIR_STREAM_FILES_BACKLOG_H
#define WEIR_STREAM_FILES_BACKLOG_H

#include "stream/run/stage.h"

extern const StageClass backlog_stage;

#endif
