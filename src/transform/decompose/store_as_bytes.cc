#include "transform/decompose/conversions.h"
#include "transform/decompose/retyper.h"
#include "transform/decompose/steps.h"

namespace pronghorn::transform {
namespace {

using namespace graph;

class ByteStorer : public Retyper {
  bool affects(DType dtype) const override { return !is_native(dtype); }

  absl::InlinedVector<DType, 2> part_dtypes(DType dtype) const override {
    return {storage_dtype(dtype)};
  }

  Parts lower(Site& site) override {
    const DType dtype = site.node().type.dtype;
    if (site.node().is(Primitive::kConvert)) {
      return {to_storage(from_storage(site.operands[0][0], site.operand_dtype(0)), dtype)};
    }
    if (auto* scalar = std::get_if<ScalarConstant>(&site.op)) {
      scalar->value.dtype = storage_dtype(dtype);
    }
    return copy(site);
  }
};

}  // namespace

Region store_as_bytes(const Region& entry) { return ByteStorer().run(entry); }

}  // namespace pronghorn::transform
