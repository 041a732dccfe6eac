/* The stages that gather items by key. Each file's opening comment lists its nodes' fields. */
#ifndef WEIR_STREAM_ROWS_RELATIONS_H
#define WEIR_STREAM_ROWS_RELATIONS_H

#include "stream/run/stage.h"

extern const StageClass group_by_stage, aggregate_stage;
extern const StageClass distinct_stage, dedupe_stage, group_adjacent_stage;
extern const StageClass sort_stage, join_stage, describe_stage;

#endif
