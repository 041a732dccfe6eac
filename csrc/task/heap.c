#include "task/heap.h"

#include <stdbool.h>
#include <stddef.h>

static bool is_before(const HeapNode *a, const HeapNode *b) {
  return a->at < b->at || (a->at == b->at && a->order < b->order);
}

/* Only a root's `child` counts. */
static HeapNode *meld(HeapNode *a, HeapNode *b) {
  if (a == NULL || b == NULL)
    return a == NULL ? b : a;
  HeapNode *root = is_before(a, b) ? a : b, *other = root == a ? b : a;
  other->back = root;
  other->next = root->child;
  if (other->next != NULL)
    other->next->back = other;
  root->child = other;
  return root;
}

/* Melds siblings in pairs, and then the pairs from the last to the first. */
static HeapNode *meld_siblings(HeapNode *first) {
  HeapNode *pairs = NULL, *heap = NULL;
  while (first != NULL) {
    HeapNode *second = first->next, *rest = second == NULL ? NULL : second->next;
    HeapNode *pair = meld(first, second);
    pair->next = pairs;
    pairs = pair;
    first = rest;
  }
  while (pairs != NULL) {
    HeapNode *rest = pairs->next;
    heap = meld(heap, pairs);
    pairs = rest;
  }
  return heap;
}

HeapNode *heap_insert(HeapNode *heap, HeapNode *node) {
  node->child = NULL;
  return meld(heap, node);
}

HeapNode *heap_remove(HeapNode *heap, HeapNode *node) {
  if (node == heap)
    return meld_siblings(node->child);
  *(node->back->child == node ? &node->back->child : &node->back->next) = node->next;
  if (node->next != NULL)
    node->next->back = node->back;
  return meld(heap, meld_siblings(node->child));
}
