#define _DEFAULT_SOURCE /* NOLINT: the C library's switch for madvise */

#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096, WORTH_IT = 4 << 20 };

/* The advice covers whole pages at both ends: a mapping that is split cannot be grown in place. */
void pages_prefer_huge(void *allocation, size_t size) {
  size_t offset = (uintptr_t)allocation % PAGE;
  if (size >= WORTH_IT)
    (void)madvise((char *)allocation - offset, offset + size + sizeof(size_t), MADV_HUGEPAGE);
}
