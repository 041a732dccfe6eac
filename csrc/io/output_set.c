#include "io/output_set.h"

#include "base/memory.h"

/* Several files hold more, so that each write, which may have to open its file, is worth making. */
enum { HELD_FOR_EACH = 128 * 1024, HELD_AT_MOST = 8 * 1024 * 1024 };

Target *output_set_add(OutputSet *set) {
  Target *target = memory_zeroed(1, sizeof *target);
  if (target != NULL) {
    target->next = set->targets;
    set->targets = target;
    set->count++;
  }
  return target;
}

void output_set_remove(OutputSet *set) {
  Target *target = set->targets;
  set->targets = target->next;
  set->count--;
  for (size_t i = 0; i < OUTPUT_SET_MOST_OPEN; i++)
    set->open[i] = set->open[i] == target ? NULL : set->open[i];
  Text torn = output_torn(&target->output);
  if (torn.length > 0)
    output_take_back(&target->output,
                     torn.length - target->encoder->class->whole_items(target->encoder, torn));
  output_close(&target->output);
  if (target->encoder != NULL)
    target->encoder->class->free(target->encoder);
  memory_free(target);
}

/* Gives a place in the ring to a target that is about to be opened. */
static bool make_room(OutputSet *set, Target *target, Problem *problem) {
  Target *oldest = set->open[set->oldest];
  set->open[set->oldest] = target;
  set->oldest = (set->oldest + 1) % OUTPUT_SET_MOST_OPEN;
  return oldest == NULL || !output_can_park(&oldest->output) ||
         output_park(&oldest->output, problem);
}

static bool make_room_if_parked(OutputSet *set, Target *target, Problem *problem) {
  bool is_parked = target->output.descriptor < 0 && output_can_park(&target->output);
  return !is_parked || make_room(set, target, problem);
}

bool output_set_open(OutputSet *set, const char *name, OutputOptions options, Problem *problem) {
  return make_room(set, set->targets, problem) &&
         output_open(&set->targets->output, name, options, problem);
}

void output_set_note(OutputSet *set, Target *target) {
  size_t added = target->output.pending.length - target->counted;
  if (added == 0)
    return;
  if (target->counted == 0) {
    target->next_unflushed = set->unflushed;
    set->unflushed = target;
  }
  target->counted += added;
  set->held += added;
  if (output_is_live(&target->output) || set->held >= set->count * HELD_FOR_EACH ||
      set->held >= HELD_AT_MOST)
    set->flush_is_due = true;
}

OutputStatus output_set_flush(OutputSet *set, Problem *problem) {
  Target *target = set->unflushed;
  if (target == NULL)
    return OUTPUT_DONE;
  if (!make_room_if_parked(set, target, problem))
    return OUTPUT_FAILED;
  OutputStatus status = output_flush(&target->output, problem);
  set->blocked_on = target->output.descriptor;
  if (status != OUTPUT_DONE)
    return status;
  if (set->count > 1)
    buffer_free(&target->output.pending);
  set->held -= target->counted;
  target->counted = 0;
  set->unflushed = target->next_unflushed;
  set->flush_is_due = set->unflushed != NULL;
  return set->flush_is_due ? OUTPUT_BUSY : OUTPUT_DONE;
}

bool output_set_settle(OutputSet *set, Problem *problem) {
  for (Target *target = set->targets; target != NULL; target = target->next)
    output_set_note(set, target);
  OutputStatus status = OUTPUT_BUSY;
  while (status == OUTPUT_BUSY || status == OUTPUT_BLOCKED)
    status = output_set_flush(set, problem);
  for (Target *target = set->targets; status == OUTPUT_DONE && target != NULL;
       target = target->next)
    status = output_end_member(&target->output, problem) ? status : OUTPUT_FAILED;
  return status == OUTPUT_DONE;
}

bool output_set_finish(OutputSet *set) {
  for (Target *target = set->targets; target != NULL; target = target->next) {
    if (target->encoder->class->finish != NULL)
      target->encoder->class->finish(target->encoder, &target->output.pending);
    if (target->output.pending.failed)
      return false;
  }
  set->unended = set->targets;
  return true;
}

OutputStatus output_set_end(OutputSet *set, Problem *problem) {
  Target *target = set->unended;
  if (target == NULL)
    return OUTPUT_DONE;
  if (!make_room_if_parked(set, target, problem))
    return OUTPUT_FAILED;
  OutputStatus status = output_end(&target->output, problem);
  set->blocked_on = target->output.descriptor;
  if (status != OUTPUT_DONE)
    return status;
  set->unended = target->next;
  return OUTPUT_BUSY;
}

bool output_set_commit(OutputSet *set, Problem *problem) {
  for (Target *target = set->targets; target != NULL; target = target->next) {
    if (!output_commit(&target->output, problem))
      return false;
  }
  return true;
}

void output_set_free(OutputSet *set) {
  while (set->targets != NULL)
    output_set_remove(set);
  *set = (OutputSet){0};
}
