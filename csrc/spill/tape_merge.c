/*
 * A tree of losers: the leaves are the tapes, each inner node keeps the one that lost there, and
 * place 0 the winner. A new record plays only the matches on its way up.
 */
#include "spill/tape_merge.h"

#include "base/memory.h"

typedef struct Contender {
  TapeReader reader;
  const char *record; /* NULL at the end */
} Contender;

typedef struct Entrant {
  uint64_t word; /* the leading one of its key */
  size_t tape;
} Entrant;

static bool draw(TapeMerge *merge, size_t tape, Entrant *entrant, Problem *problem) {
  Contender *contender = &merge->contenders[tape];
  uint32_t count = 1;
  contender->record = NULL;
  *entrant = (Entrant){UINT64_MAX, tape};
  if (!tape_reader_take(&contender->reader, &contender->record, &count, problem))
    return false;
  if (count == 0)
    return true;
  entrant->word = leading_word(sort_record_key(contender->record));
  const char *after = contender->record + sort_record_size(contender->record);
  __builtin_prefetch(after + CACHE_LINE);
  __builtin_prefetch(after + (size_t)2 * CACHE_LINE);
  return true;
}

static bool wins_tie(const TapeMerge *merge, size_t one, size_t other) {
  const char *a = merge->contenders[one].record, *b = merge->contenders[other].record;
  if (a == NULL || b == NULL)
    return b == NULL;
  int order = text_compare(sort_record_key(a), sort_record_key(b));
  return order != 0 ? order < 0 : one < other;
}

/* Leaves the loser at the node, and returns the winner. It does not branch on who that is. */
static inline Entrant play(const TapeMerge *merge, Entrant *node, Entrant rising) {
  Entrant held = *node;
  uint64_t swaps = -(uint64_t)(held.word == rising.word ? wins_tie(merge, held.tape, rising.tape)
                                                        : held.word < rising.word);
  uint64_t words = (held.word ^ rising.word) & swaps, tapes = (held.tape ^ rising.tape) & swaps;
  *node = (Entrant){held.word ^ words, held.tape ^ tapes};
  return (Entrant){rising.word ^ words, rising.tape ^ tapes};
}

bool tape_merge_start(TapeMerge *merge, const SpillFile *file, size_t memory, Problem *problem) {
  size_t count = BUFFER_COUNT(&merge->tapes, Tape), block = tape_block_size(memory, count);
  merge->contenders = memory_zeroed(count, sizeof *merge->contenders);
  merge->tree = memory_zeroed(count, sizeof *merge->tree);
  if (merge->contenders == NULL || merge->tree == NULL)
    return problem_no_memory(problem);
  merge->count = count;
  for (size_t node = 0; node < count; node++)
    merge->tree[node].tape = count; /* no one has come yet */
  for (size_t tape = 0; tape < count; tape++) {
    Entrant rising;
    tape_reader_start(&merge->contenders[tape].reader, &BUFFER_ITEMS(&merge->tapes, Tape)[tape],
                      file, block);
    if (!draw(merge, tape, &rising, problem))
      return false;
    size_t node = (count + tape) / 2;
    for (; node > 0 && merge->tree[node].tape != count; node /= 2)
      rising = play(merge, &merge->tree[node], rising);
    merge->tree[node] = rising;
  }
  merge->front = count > 0 ? merge->contenders[merge->tree[0].tape].record : NULL;
  return true;
}

bool tape_merge_advance(TapeMerge *merge, Problem *problem) {
  Entrant rising;
  if (!draw(merge, merge->tree[0].tape, &rising, problem))
    return false;
  for (size_t node = (merge->count + rising.tape) / 2; node > 0; node /= 2)
    rising = play(merge, &merge->tree[node], rising);
  merge->tree[0] = rising;
  merge->front = merge->contenders[rising.tape].record;
  return true;
}

void tape_merge_free(TapeMerge *merge) {
  for (size_t i = 0; i < merge->count; i++)
    tape_reader_free(&merge->contenders[i].reader);
  memory_free(merge->contenders);
  memory_free(merge->tree);
  tapes_free(&merge->tapes);
  *merge = (TapeMerge){0};
}
