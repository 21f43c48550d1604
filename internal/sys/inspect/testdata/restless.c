// Programs that keep running in ways that make it hard to stop them unnoticed.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile long handled;

static void count(int number) { handled++; }

static void *work(void *unused) {
  for (volatile int i = 0; i < 20000; i++) {}
  return unused;
}

int main(int argc, char **argv) {
  puts("ready");
  fflush(stdout);
  if (!strcmp(argv[1], "signals")) {
    signal(SIGUSR1, count);
    for (long sent = 1;; sent++)
      if (raise(SIGUSR1) || handled != sent) return 1;
  }
  if (!strcmp(argv[1], "epoll")) {
    struct epoll_event event;
    for (int poller = epoll_create1(0);;)
      if (epoll_wait(poller, &event, 1, 1) < 0) return 1;
  }
  if (!strcmp(argv[1], "threads"))
    for (pthread_t thread;; pthread_join(thread, 0)) pthread_create(&thread, 0, work, 0);
  // The parent of vfork cannot stop until its child ends, which this one does at the end of its input.
  if (!strcmp(argv[1], "vfork")) {
    char byte;
    if (vfork() == 0) _exit(read(0, &byte, 1));
    return 7;
  }
  for (;;) {}
}
