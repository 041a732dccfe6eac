/* The stages on rows. Each file's opening comment lists its nodes' fields. */
#ifndef WEIR_STREAM_ROWS_RELATIONS_H
#define WEIR_STREAM_ROWS_RELATIONS_H

#include "stream/run/stage.h"

extern const StageClass group_by_stage, aggregate_stage, group_by_time_stage;
extern const StageClass distinct_stage, dedupe_stage, group_adjacent_stage;
extern const StageClass sort_stage, join_stage, describe_stage;
extern const StageClass over_stage, pivot_stage, unpivot_stage, explode_stage;
extern const StageClass tail_stage, sample_stage, columns_stage;

#endif
