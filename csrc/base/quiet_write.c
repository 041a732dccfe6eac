#include "base/quiet_write.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

ssize_t quiet_write(int descriptor, const void *bytes, size_t length) {
  return quiet_write_at(descriptor, bytes, length, -1);
}

ssize_t quiet_write_at(int descriptor, const void *bytes, size_t length, off_t offset) {
  sigset_t held, before;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  sigaddset(&held, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  ssize_t written =
      offset < 0 ? write(descriptor, bytes, length) : pwrite(descriptor, bytes, length, offset);
  int cause = errno;
  if (written != (ssize_t)length) { /* a write that was cut short raises one too */
    if (sigismember(&before, SIGPIPE))
      sigdelset(&held, SIGPIPE);
    if (sigismember(&before, SIGXFSZ))
      sigdelset(&held, SIGXFSZ);
    (void)sigtimedwait(&held, NULL, &(struct timespec){0});
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  errno = cause;
  return written;
}
