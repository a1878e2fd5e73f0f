#pragma once

#include <optional>
#include <vector>

#include "profile/program_profile.h"

// Finds where programs spend their time without changing their code. Each run is timed, and a timer
// interrupts the thread that called it to see which instruction it has reached. That thread works
// whenever the pool does, so its samples divide the time on the wall.
namespace pronghorn::profile {

// Samples until the process ends, which the calling thread must live to see. Only programs compiled
// from now on have the lines inside kernels.
void start_sampling();

// The position among sampled_programs() of the one that the thread which started sampling is
// running just now, if it is running one.
std::optional<size_t> running_program();

// Every program seen so far, oldest first.
std::vector<const ProgramProfile*> sampled_programs();

}  // namespace pronghorn::profile
