#include "relation/leaders.h"

#include "base/memory.h"

typedef struct Leader {
  uint64_t word; /* the leading one of its key, after the prefix */
  size_t record;
} Leader;

typedef struct Heap {
  uint64_t worst; /* the word on top */
  size_t start;   /* in the pool, where it has room for the next power of two */
  size_t count;
} Heap;

static Heap *heap_of(const Leaders *leaders, uint32_t group) {
  return group < BUFFER_COUNT(&leaders->heaps, Heap) ? &BUFFER_ITEMS(&leaders->heaps, Heap)[group]
                                                     : NULL;
}

static Leader *elements_of(const Leaders *leaders, const Heap *heap) {
  return BUFFER_ITEMS(&leaders->pool, Leader) + heap->start;
}

static Text key_of(const Sorter *sorter, size_t record) {
  return sort_record_key(sorter_record(sorter, record));
}

void leaders_prefetch(const Leaders *leaders, const uint32_t *groups, uint32_t count) {
  enum { HEAPS_IN_CACHE = 1 << 12 };
  if (BUFFER_COUNT(&leaders->heaps, Heap) < HEAPS_IN_CACHE)
    return;
  for (uint32_t i = 0; i < count; i++)
    __builtin_prefetch(heap_of(leaders, groups[i]));
  for (uint32_t i = 0; i < count; i++) {
    if (heap_of(leaders, groups[i]) != NULL)
      __builtin_prefetch(elements_of(leaders, heap_of(leaders, groups[i])));
  }
}

bool leaders_admit(const Leaders *leaders, const Sorter *sorter, uint32_t group, Text key) {
  const Heap *heap = heap_of(leaders, group);
  if (heap == NULL || (int64_t)heap->count < leaders->limit || heap->count == 0)
    return leaders->limit > 0;
  uint64_t word = leading_word(text_after(key, leaders->prefix));
  return word != heap->worst
             ? word < heap->worst
             : text_compare(key, key_of(sorter, elements_of(leaders, heap)->record)) < 0;
}

static bool is_worse(const Sorter *sorter, Leader a, Leader b) {
  if (a.word != b.word)
    return a.word > b.word;
  int order = text_compare(key_of(sorter, a.record), key_of(sorter, b.record));
  return order != 0 ? order > 0 : a.record > b.record;
}

static bool make_room(Leaders *leaders, Heap *heap) {
  enum { FIRST_ROOM = 4 };
  if (heap->count > 0 && (heap->count < FIRST_ROOM || (heap->count & (heap->count - 1)) != 0))
    return true;
  size_t room = heap->count > 0 ? 2 * heap->count : FIRST_ROOM;
  room = (int64_t)room < leaders->limit ? room : (size_t)leaders->limit;
  char *moved = buffer_reserve(&leaders->pool, room * sizeof(Leader));
  if (moved == NULL)
    return false;
  memcpy(moved, elements_of(leaders, heap), heap->count * sizeof(Leader));
  heap->start = BUFFER_COUNT(&leaders->pool, Leader);
  leaders->pool.length += room * sizeof(Leader);
  return true;
}

static void sift_up(const Sorter *sorter, Leader *elements, size_t at, Leader rising) {
  for (; at > 0 && is_worse(sorter, rising, elements[(at - 1) / 2]); at = (at - 1) / 2)
    elements[at] = elements[(at - 1) / 2];
  elements[at] = rising;
}

static void sift_down(const Sorter *sorter, Leader *elements, size_t count, Leader sinking) {
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_worse(sorter, elements[child + 1], elements[child]);
    if (!is_worse(sorter, elements[child], sinking))
      break;
    elements[at] = elements[child];
  }
  elements[at] = sinking;
}

bool leaders_add(Leaders *leaders, const Sorter *sorter, uint32_t group, size_t *ousted) {
  size_t record = sorter_count(sorter) - 1;
  Leader leader = {leading_word(text_after(key_of(sorter, record), leaders->prefix)), record};
  *ousted = NO_RECORD;
  while (heap_of(leaders, group) == NULL) {
    if (!buffer_append(&leaders->heaps, &(Heap){0}, sizeof(Heap)))
      return false;
  }
  Heap *heap = heap_of(leaders, group);
  bool is_full = (int64_t)heap->count == leaders->limit;
  if (!buffer_append_byte(&leaders->is_out, false) || (!is_full && !make_room(leaders, heap)))
    return false;
  Leader *elements = elements_of(leaders, heap);
  if (is_full) {
    *ousted = elements->record;
    leaders->is_out.bytes[*ousted] = true;
    leaders->outs++;
    sift_down(sorter, elements, heap->count, leader);
  } else {
    sift_up(sorter, elements, heap->count++, leader);
  }
  heap->worst = elements->word;
  return true;
}

bool leaders_prune(Leaders *leaders, Sorter *sorter) {
  if (leaders->outs == 0)
    return true;
  size_t *numbers = memory_alloc(leaders->is_out.length * sizeof *numbers), count = 0;
  if (numbers == NULL)
    return false;
  for (size_t i = 0; i < leaders->is_out.length; i++) {
    numbers[i] = count;
    count += !leaders->is_out.bytes[i];
  }
  for (uint32_t group = 0; group < BUFFER_COUNT(&leaders->heaps, Heap); group++) {
    const Heap *heap = heap_of(leaders, group);
    Leader *elements = elements_of(leaders, heap);
    for (size_t i = 0; i < heap->count; i++)
      elements[i].record = numbers[elements[i].record];
  }
  memory_free(numbers);
  sorter_remove(sorter, leaders->is_out.bytes);
  memset(leaders->is_out.bytes, false, count);
  leaders->is_out.length = count;
  leaders->outs = 0;
  return true;
}

size_t leaders_size(const Leaders *leaders) {
  return leaders->pool.length + leaders->is_out.length;
}

void leaders_free(Leaders *leaders) {
  buffer_free(&leaders->heaps);
  buffer_free(&leaders->pool);
  buffer_free(&leaders->is_out);
  leaders->outs = 0;
}
