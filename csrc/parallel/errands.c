#include "parallel/errands.h"

/* The buffer may move as it grows, so a text gets its address at the finish. */
typedef struct Unplaced {
  Text *text;
  size_t start;
} Unplaced;

static void free_encoder(Runner *runner) {
  if (runner->encoder != NULL)
    runner->encoder->class->free(runner->encoder);
}

void runner_prepare(Runner *runner, const Errands *errands) {
  const Encoder *encoder = errands->encoder;
  free_encoder(runner);
  runner->encoder =
      encoder != NULL && encoder->class->clone != NULL ? encoder->class->clone(encoder) : NULL;
  runner->errands = *errands;
  runner->took_long = false;
  buffer_clear(&runner->encoded);
  buffer_clear(&runner->texts);
}

static bool encode(Runner *runner, const Batch *batch, Prepared *prepared) {
  Problem unused;
  Unplaced unplaced = {&prepared->encoded, runner->encoded.length};
  if (runner->encoder == NULL ||
      runner->encoder->class->encode(runner->encoder, batch, &runner->encoded, &unused) <
          batch->selection.count)
    return false;
  prepared->encoded.length = runner->encoded.length - unplaced.start;
  return buffer_append(&runner->texts, &unplaced, sizeof unplaced);
}

const Prepared *runner_run(Runner *runner, const Batch *batch, Arena *arena) {
  const Prepared *first = NULL, **link = &first;
  for (size_t i = 0; i <= runner->errands.count && batch->selection.count > 0; i++) {
    const Errand *errand = i < runner->errands.count ? &runner->errands.list[i] : NULL;
    Prepared *prepared = ARENA_NEW(arena, Prepared, 1);
    if (prepared == NULL)
      break;
    *prepared = (Prepared){.subject = errand != NULL ? errand->subject : NULL};
    if (errand != NULL ? !errand->run(errand, batch, prepared, arena)
                       : !encode(runner, batch, prepared))
      break;
    *link = prepared;
    link = &prepared->next;
    runner->took_long |= prepared->pass.took_long;
    if (prepared->pass.exits.count > 0)
      break;
    batch = &prepared->pass.output;
  }
  return first;
}

void runner_finish(Runner *runner) {
  for (size_t i = 0; !runner->encoded.failed && i < BUFFER_COUNT(&runner->texts, Unplaced); i++) {
    Unplaced unplaced = BUFFER_ITEMS(&runner->texts, Unplaced)[i];
    if (unplaced.text->length > 0)
      unplaced.text->bytes = runner->encoded.bytes + unplaced.start;
  }
}

void runner_free(Runner *runner) {
  free_encoder(runner);
  buffer_free(&runner->encoded);
  buffer_free(&runner->texts);
}
