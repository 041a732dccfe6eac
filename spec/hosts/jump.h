/* Debian's Lua jumps with __longjmp_chk, which ThreadSanitizer does not follow. */
#ifdef __SANITIZE_THREAD__
#include <setjmp.h>

void __longjmp_chk(jmp_buf place, int value) {
  _longjmp(place, value);
}
#endif
