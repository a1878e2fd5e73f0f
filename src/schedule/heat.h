#pragma once

#include "base/hash_map.h"
#include "loops/strategy.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

// Estimates each nest's share of the program's time, so that compile time goes where it pays.
class HeatMap {
 public:
  HeatMap(const Procedure& main, const Target& target);

  loops::Heat heat(const Step& nest) const;
  // Whether the nest runs many times in one run of the program.
  bool repeats(const Step& nest) const { return nests_.at(&nest).runs > 2; }

 private:
  struct Estimate {
    double runs = 0;
    double cycles = 0;  // of one run
  };

  void visit(const Block& block, double runs);

  const Target& target_;
  HashMap<const Step*, Estimate> nests_;
  HashMap<const Procedure*, double> calls_;
  double total_cycles_;
};

}  // namespace pronghorn::schedule
