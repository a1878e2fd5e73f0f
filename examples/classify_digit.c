/* Calls the network that digits_to_c.py trained and compiled. It needs no Python. */

#include <stdio.h>

#include "digits.h"

static const char* const kDrawing[DIGITS_INPUT0_DIM0] = {
    "  +##+  ", " +#++#+ ", "    +#  ", "   ##+  ", "    +#+ ", "     +# ", "  #++#+ ", "  +##+  ",
};

int main(void) {
  float image[DIGITS_INPUT0_DIM0][DIGITS_INPUT0_DIM1];
  for (int row = 0; row < DIGITS_INPUT0_DIM0; ++row) {
    puts(kDrawing[row]);
    for (int column = 0; column < DIGITS_INPUT0_DIM1; ++column) {
      const char ink = kDrawing[row][column];
      image[row][column] = ink == '#' ? 1.0f : ink == '+' ? 0.5f : 0.0f;
    }
  }

  float probabilities[DIGITS_OUTPUT0_SIZE];
  const void* inputs[] = {image};
  void* outputs[] = {probabilities};
  if (digits_run(inputs, outputs) != 0) {
    fprintf(stderr, "%s\n", digits_error());
    return 1;
  }

  int best = 0;
  for (int digit = 1; digit < DIGITS_OUTPUT0_SIZE; ++digit) {
    if (probabilities[digit] > probabilities[best]) best = digit;
  }
  printf("That is a %d, with probability %.2f.\n", best, probabilities[best]);
  return 0;
}
