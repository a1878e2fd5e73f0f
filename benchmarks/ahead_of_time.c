/* Prints the seconds of a program's first call and of a later one, for ahead_of_time.py. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "program.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double seconds_per_call(int calls) {
  static float input[PROGRAM_INPUT0_SIZE], output[PROGRAM_OUTPUT0_SIZE];
  const void* inputs[] = {input};
  void* outputs[] = {output};
  const double start = now();
  for (int i = 0; i < calls; ++i) {
    if (program_run(inputs, outputs) != 0) {
      fprintf(stderr, "%s\n", program_error());
      exit(1);
    }
  }
  return (now() - start) / calls;
}

int main(void) {
  const double first = seconds_per_call(1);
  double best = first;
  for (int batch = 0; batch < 20; ++batch) {
    const double seconds = seconds_per_call(10000);
    if (seconds < best) best = seconds;
  }
  printf("%g %g\n", first, best);
  return 0;
}
