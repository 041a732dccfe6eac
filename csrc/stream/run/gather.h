/* The stage that a run puts before any that takes only batches; see gather.c. */
#ifndef WEIR_STREAM_RUN_GATHER_H
#define WEIR_STREAM_RUN_GATHER_H

#include "stream/run/stage.h"

/* Its node is that of its consumer, which gets the blame for what cannot be read. */
extern const StageClass gather_stage;

/* For a checkpoint: writes out its consumer's journal, if there is one. */
bool gather_save(Stage *stage, lua_State *L, Problem *problem);

#endif
