/* The stages of plain streams. Each file's opening comment lists the fields that its nodes have. */
#ifndef WEIR_STREAM_STAGES_H
#define WEIR_STREAM_STAGES_H

#include "stream/run/stage.h"

#define REDUCED_METATABLE "weir.reduced"

extern const StageClass chain_stage;
extern const StageClass array_stage, range_stage, generator_stage, reducible_stage;
extern const StageClass relay_stage, flat_map_stage, zip_stage;
extern const StageClass pass_stage, take_stage, take_while_stage, drop_stage, drop_while_stage;
extern const StageClass take_bytes_stage, quiet_stage;
extern const StageClass scan_stage, enumerate_stage, batch_stage, sliding_stage;
extern const StageClass reduce_stage, lifted_reduce_stage, collect_stage, to_map_stage, drain_stage,
    first_stage, last_stage, all_stage;
extern const StageClass load_stage;

#endif
