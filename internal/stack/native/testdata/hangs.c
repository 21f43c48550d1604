#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
// Counting after a call keeps it from becoming a jump.
static volatile int count;

static void ready(void) {
  puts("ready");
  fflush(stdout);
}

static inline __attribute__((always_inline)) void await(void) {
  pthread_mutex_lock(&mutex);
  pthread_cond_wait(&condition, &mutex); // at: condition
  count++;
}

static void *worker(void *unused) {
  await(); // at: worker
  return unused;
}

static pthread_t start(void *(*function)(void *)) {
  pthread_t thread;
  pthread_create(&thread, 0, function, 0);
  return thread;
}

KEPT void join(void) {
  pthread_join(start(worker), 0); // at: join
  count++;
}

KEPT void relock(void) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_lock(&mutex); // at: relock
  count++;
}

KEPT void timed(void) {
  struct timespec later = {time(0) + 3600, 0};
  pthread_mutex_lock(&mutex);
  pthread_cond_timedwait(&condition, &mutex, &later); // at: timed
}

KEPT void nap(void) {
  sleep(3600); // at: nap
  count++;
}

KEPT void serve(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  bind(listener, (struct sockaddr *)&address, sizeof address);
  listen(listener, 1);
  accept(listener, 0, 0); // at: serve
}

static void *spin(void *unused) {
  for (;;) count++; // at: spin
  return unused;
}

KEPT void clock_loop(void) {
  for (struct timespec now;;) clock_gettime(CLOCK_MONOTONIC, &now); // at: clock
}

static void handler(int number) {
  pause(); // at: handler
  count += number;
}

KEPT void signalled(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1); // at: raise
  count++;
}

// syscall() saves no frame pointer, and on amd64 its seventh argument is pushed.
KEPT void pushed(void) {
  syscall(SYS_ppoll, 0, 0, 0, 0, 5, 6); // at: pushed
  count++;
}

KEPT void litter(int depth, void (*last)(int)) {
  if (depth > 0) litter(depth - 1, last); else last(0);
  count++;
}

KEPT void large(int hang) {
  volatile char buffer[20000];
  buffer[0] = 0;
  if (hang) syscall(SYS_ppoll, 0, 0, 0, 0); // at: large
  count += buffer[0];
}

KEPT void variable(int size) {
  volatile char buffer[size + 1];
  buffer[0] = 0;
  if (size) syscall(SYS_ppoll, 0, 0, 0, 0); // at: variable
  count += buffer[0];
}

KEPT void crowd(int size) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  for (pthread_t thread; size > 0; size--) pthread_create(&thread, &small, worker, 0);
  ready();
  nap();
  count++;
}

static void *napper(void *unused) {
  nap();
  return unused;
}

static void *relocker(void *unused) {
  static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  for (;;) pthread_mutex_lock(&own); // at: relocker
  return unused;
}

int main(int argc, char **argv) {
#define IS(name) !strcmp(argv[1], name)
  if (IS("crowd")) crowd(atoi(argv[2]));
  // These leave old frames where the next call's variables will be.
  for (int depth = 40; depth > 0; depth--) litter(depth, IS("large") ? large : variable);
  ready();
  if (IS("join")) join();
  if (IS("relock")) relock(); // at: main relock
  if (IS("timed")) timed();
  if (IS("nap")) nap();
  if (IS("serve")) serve();
  if (IS("spin")) start(spin), relock();
  if (IS("clock")) clock_loop();
  if (IS("signal")) signalled(); // at: main signal
  if (IS("pushed")) pushed(); // at: main pushed
  if (IS("large")) large(1); // at: main large
  if (IS("variable")) variable(500 + argc); // at: main variable
  if (IS("leave")) start(worker), pthread_exit(0);
  if (IS("bystander")) start(napper), join();
  if (IS("ticker")) pthread_join(start(napper), 0); // at: ticker
  if (IS("group")) start(worker), start(relocker), await();
  if (IS("exit")) atexit(join);
  return 0;
}
