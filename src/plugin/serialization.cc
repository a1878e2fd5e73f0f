#include "plugin/serialization.h"

#include <cstring>

#include "plugin/build_identity.h"

namespace pronghorn::plugin {
namespace {

// The format: the magic line, a fingerprint of all that follows, and then each part after its
// length. The first part is the build's identity, so the others may change from build to build.
constexpr std::string_view kMagic = "Pronghorn executable\n";
constexpr size_t kHeaderBytes = kMagic.size() + kFingerprintLength;

void append_part(std::string_view part, std::string& bytes) {
  const uint64_t length = part.size();
  bytes.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(part);
}

std::string_view take(size_t count, std::string_view& bytes) {
  if (count > bytes.size()) fail(Code::kDataLoss, "the serialized executable is damaged");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view take_part(std::string_view& bytes) {
  uint64_t length = 0;
  std::memcpy(&length, take(sizeof(length), bytes).data(), sizeof(length));
  return take(length, bytes);
}

}  // namespace

std::string serialize(const CompiledProgram& program) {
  std::string bytes(kMagic);
  bytes.resize(kHeaderBytes);
  append_part(build_identity(), bytes);
  append_part(program.options.proto, bytes);
  append_part(program.source, bytes);
  append_part(program.executable->serialize(), bytes);
  const std::string checksum = fingerprint_of(std::string_view(bytes).substr(kHeaderBytes));
  bytes.replace(kMagic.size(), kFingerprintLength, checksum);
  return bytes;
}

std::shared_ptr<const CompiledProgram> deserialize(std::string_view bytes) {
  require(bytes.starts_with(kMagic), "the executable was not serialized by Pronghorn");
  const std::string_view checksum = take(kHeaderBytes, bytes).substr(kMagic.size());
  if (checksum != fingerprint_of(bytes)) {
    fail(Code::kDataLoss, "the serialized executable is damaged");
  }
  if (const std::string_view identity = take_part(bytes); identity != build_identity()) {
    fail(Code::kFailedPrecondition, "the executable was compiled by {}, but this is {}", identity,
         build_identity());
  }
  CompileOptions options = CompileOptions::parse(take_part(bytes));
  const std::string_view source = take_part(bytes);
  return std::make_shared<CompiledProgram>(Executable::deserialize(take_part(bytes)), source,
                                           std::move(options));
}

}  // namespace pronghorn::plugin
