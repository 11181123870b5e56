// Preloaded into cuda-wizard, this runs `inject` at the start of each step and before each rename, and waits for it.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char STEP[] = "{\"event\":\"step_started\",\"index\":";

static void inject(const char *moment, int number) {
  char command[128];
  if (strcmp(program_invocation_short_name, "cuda-wizard") != 0) return;
  snprintf(command, sizeof command, "LD_PRELOAD= /lab/guest/faults/inject %s %d </dev/null >&2", moment, number);
  if (system(command) == -1) abort();
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
  if (descriptor == 1 && count > sizeof STEP && memcmp(bytes, STEP, sizeof STEP - 1) == 0)
    inject("step", atoi((const char *)bytes + sizeof STEP - 1));
  return syscall(SYS_write, descriptor, bytes, count);
}

int rename(const char *from, const char *to) {
  if (access("/dev/shm/fault-inside", F_OK) == 0 && access("/dev/shm/fault-counts-renames", F_OK) == 0) inject("inside", 0);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
