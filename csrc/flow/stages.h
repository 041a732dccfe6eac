/* The classes of a flow's stages. Each file says which settings its own have. */
#ifndef WEIR_FLOW_STAGES_H
#define WEIR_FLOW_STAGES_H

#include "flow/flow.h"

extern const NodeClass inlet_node, view_node, map_node, filter_node, flat_map_node, union_node,
    set_node, index_node, join_node, group_node, top_node, iterate_node;

#endif
