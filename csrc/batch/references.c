#include "batch/references.h"

#include <assert.h>

#include "batch/shape.h"

static uint32_t *link_of(const References *references, uint32_t place) {
  return &BUFFER_ITEMS(&references->links, uint32_t)[place];
}

static uint32_t take_place(References *references) {
  uint32_t place = references->first_free;
  if (place != 0) {
    references->first_free = *link_of(references, place);
    return place;
  }
  size_t length = ((size_t)references->used + 2) * sizeof place;
  if (references->used == INT32_MAX ||
      buffer_reserve(&references->links, length - references->links.length) == NULL)
    return 0;
  references->links.length = length;
  return ++references->used;
}

uint32_t holder_add(Holder *holder) {
  uint32_t place =
      buffer_reserve(&holder->places, sizeof place) == NULL ? 0 : take_place(holder->references);
  if (place != 0) {
    *link_of(holder->references, place) = holder_count(holder);
    buffer_append(&holder->places, &place, sizeof place);
  }
  return place;
}

uint32_t holder_remove_loose(Holder *holder) {
  if (holder_count(holder) == holder->kept)
    return 0;
  holder->places.length -= sizeof(uint32_t);
  uint32_t place = holder_place(holder, holder_count(holder));
  *link_of(holder->references, place) = holder->references->first_free;
  holder->references->first_free = place;
  return place;
}

/* Swaps a place with the one at the edge between the kept and the loose, and moves the edge. */
static void mark_place(Holder *holder, uint32_t place, bool is_kept) {
  uint32_t *places = BUFFER_ITEMS(&holder->places, uint32_t);
  uint32_t position = *link_of(holder->references, place);
  assert(position < holder_count(holder) && places[position] == place);
  if ((position < holder->kept) == is_kept)
    return;
  uint32_t edge = is_kept ? holder->kept++ : --holder->kept;
  places[position] = places[edge];
  places[edge] = place;
  *link_of(holder->references, places[position]) = position;
  *link_of(holder->references, place) = edge;
}

void holder_mark(Holder *holder, Value value, bool is_kept) {
  if (value.type == VALUE_OPAQUE)
    mark_place(holder, value.length, is_kept);
  for (uint32_t i = 0; value.type == VALUE_ARRAY && i < value.length; i++)
    holder_mark(holder, value.as.items[i], is_kept);
  for (uint32_t i = 0; value.type == VALUE_RECORD && i < value.as.record->shape->count; i++)
    holder_mark(holder, value.as.record->cells[i], is_kept);
}
