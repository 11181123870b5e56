// Preloaded into cuda-wizard, this runs `inject` at the start of each step, before each rename and in the middle of
// a package that it decodes, and waits for it.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char STEP[] = "{\"event\":\"step_started\",\"index\":";

static int run_inject(const char *moment, int number) {
  char command[128];
  snprintf(command, sizeof command, "LD_PRELOAD= /lab/guest/faults/inject %s %d </dev/null >&2", moment, number);
  return system(command);
}

static void inject(const char *moment, int number) {
  if (strcmp(program_invocation_short_name, "cuda-wizard") == 0 && run_inject(moment, number) == -1) abort();
}

// A fault that only fails ends the decoder as the kernel would for want of memory.
static void watch_decoder(size_t count) {
  static size_t written;
  const size_t moment = 2 << 20;
  char program[128] = "";
  written += count;
  if (written < moment || written - count >= moment || access("/dev/shm/fault-decoder", F_OK) != 0) return;
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || !strstr(program, "/decoder/")) return;
  if (run_inject("decoder", 0) != 0) raise(SIGKILL);
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
  if (descriptor == 1 && count > sizeof STEP && memcmp(bytes, STEP, sizeof STEP - 1) == 0)
    inject("step", atoi((const char *)bytes + sizeof STEP - 1));
  watch_decoder(count);
  return syscall(SYS_write, descriptor, bytes, count);
}

int rename(const char *from, const char *to) {
  if (access("/dev/shm/fault-inside", F_OK) == 0 && access("/dev/shm/fault-counts-renames", F_OK) == 0) inject("inside", 0);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
