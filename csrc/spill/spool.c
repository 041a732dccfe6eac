#include "spill/spool.h"

enum { BLOCK = 1 << 16 };

Buffer *spool_begin(Spool *spool) {
  Buffer *pending = &spool->tape.pending;
  if (spool->taken > 0 && (spool->taken >= spool_size(spool) || spill_file_is_open(spool->file))) {
    memmove(pending->bytes, pending->bytes + spool->taken, spool_size(spool));
    pending->length -= spool->taken;
    spool->taken = 0;
  }
  return pending;
}

/* The first write may be of all that memory could hold, so it gives that room back. */
bool spool_end(Spool *spool, Problem *problem) {
  if (!spill_file_is_open(spool->file))
    return !spool->tape.pending.failed || problem_no_memory(problem);
  return spool->tape.size == 0 ? tape_end(&spool->tape, spool->file, problem)
                               : tape_write(&spool->tape, spool->file, BLOCK, problem);
}

bool spool_take(Spool *spool, const char **record, Problem *problem) {
  uint32_t count = 1;
  *record = NULL;
  if (spool->tape.size == 0) {
    if (spool_size(spool) > 0) {
      *record = spool->tape.pending.bytes + spool->taken;
      spool->taken += sort_record_size(*record);
    }
    return true;
  }
  if (spool->reader.tape == NULL) {
    if (!tape_end(&spool->tape, spool->file, problem))
      return false;
    tape_reader_start(&spool->reader, &spool->tape, spool->file, BLOCK);
  }
  return tape_reader_take(&spool->reader, record, &count, problem);
}

bool spool_is_empty(const Spool *spool) {
  return spool_size(spool) == 0 && spool->reader.passed == spool->tape.size;
}

void spool_free(Spool *spool) {
  tape_free(&spool->tape);
  tape_reader_free(&spool->reader);
}
