/* A pairing heap of times. Its nodes are the caller's, so no operation takes memory. */
#ifndef WEIR_TASK_HEAP_H
#define WEIR_TASK_HEAP_H

#include <stdint.h>

typedef struct HeapNode {
  double at;
  uint64_t order;                /* decides ties */
  struct HeapNode *child, *next; /* its first child, and its next sibling */
  struct HeapNode *back;         /* the node that points to it */
} HeapNode;

/* A heap is its earliest node, or NULL. Both return the new one. */
HeapNode *heap_insert(HeapNode *heap, HeapNode *node);
HeapNode *heap_remove(HeapNode *heap, HeapNode *node);

#endif
