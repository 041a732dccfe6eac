/* The classes of a flow's stages. Each file says which settings its own have. */
#ifndef WEIR_FLOW_STAGES_H
#define WEIR_FLOW_STAGES_H

#include "flow/flow.h"

extern const NodeClass inlet_node, view_node, map_node, filter_node, flat_map_node, union_node,
    set_node, index_node, join_node, group_node, top_node, iterate_node;

/* The inputs of `iterate` come in threes. */
enum { LOOP_VARIABLE, LOOP_START, LOOP_RESULT, INPUTS_PER_VARIABLE };

/* Gives a trace the rows of the variable that is this input, which are derived later. */
void loop_assume(const Node *loop, uint32_t input, Trace *trace);

#endif
