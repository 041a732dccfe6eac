#include "base/quiet_write.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

ssize_t quiet_write(int descriptor, const void *bytes, size_t length) {
  sigset_t pipe_only, before;
  sigemptyset(&pipe_only);
  sigaddset(&pipe_only, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_only, &before);
  ssize_t written = write(descriptor, bytes, length);
  int cause = errno;
  if (!sigismember(&before, SIGPIPE)) {
    if (written != (ssize_t)length) /* a write that was cut short raises it too */
      (void)sigtimedwait(&pipe_only, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
  errno = cause;
  return written;
}
