#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "loops/strategy.h"
#include "schedule/heat.h"
#include "schedule/plan.h"

namespace pronghorn::schedule {

// Divides a procedure between functions. A long-running nest is a kernel: a function of its own,
// which threads share and equal nests reuse. Short ones are written out in segments, each small
// enough to compile quickly. What is left is the driver, which holds only calls and control flow.
class Partition {
 public:
  struct NestInfo {
    loops::Strategy strategy;
    bool is_kernel = false;
    std::optional<loops::Nest> jammed;  // what the strategy is for, if not the step's own nest
  };
  // Where a buffer is used.
  struct Usage {
    static constexpr int kNowhere = -1;
    static constexpr int kWidely = -2;
    int segment = kNowhere;  // the one segment, if there is one and no call is passed the buffer
  };

  Partition(const Procedure& procedure, const Target& target, const HeatMap& heat);

  const NestInfo& nest(const Step& step) const { return nests_.at(&step); }
  bool is_inline(const Step& step) const;
  bool may_use_threads(const Step& step) const;
  // Whether the step is a loop that may use threads, with no such loop inside it.
  bool is_paced(const Step& step) const;
  // The steps of the segment that starts at `step`, if one does.
  std::span<const Step> segment_at(const Step& step) const;
  // Whether the buffer can be a variable of the one segment that uses it.
  bool is_local(BufferId buffer) const;

 private:
  bool any_inside(const Step& step, absl::FunctionRef<bool(const Step&)> holds) const;
  int64_t measure(const Block& block);
  void divide(const Block& block);
  void claim(std::span<const Step> steps, int segment);

  const Procedure& procedure_;
  const Target& target_;
  const HeatMap& heat_;
  HashMap<const Step*, NestInfo> nests_;
  HashMap<const Step*, int64_t> sizes_;  // of inline code
  HashMap<const Step*, size_t> segment_lengths_;
  std::vector<Usage> usages_;
};

// The most that a buffer kept in a segment's own variables may hold.
inline constexpr int64_t kMaxLocalBytes = 256;

}  // namespace pronghorn::schedule
