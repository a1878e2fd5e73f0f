#include "stablehlo/text/locations.h"

namespace pronghorn::stablehlo::text {
namespace {

void renumber(Operation& op, const std::vector<uint32_t>& locations) {
  op.location = locations[op.location];
  for (Block& block : op.regions) {
    for (Operation& inner : block.operations) renumber(inner, locations);
  }
}

}  // namespace

uint32_t Locations::start_operation() {
  sites_.push_back({scanner_.position()});
  return static_cast<uint32_t>(sites_.size() - 1);
}

void Locations::end_operation(uint32_t provisional) {
  const size_t start = scanner_.position();
  if (skip()) sites_[provisional].annotation = start;
}

bool Locations::skip() {
  if (!scanner_.accept_word("loc")) return false;
  scanner_.skip_group();
  return true;
}

bool Locations::define_alias(std::string_view name) {
  if (scanner_.peek_word() != "loc") return false;
  const SourceFrame frame = best_frame();
  aliases_[name] = frame;
  return true;
}

// However call sites, names and fusions nest, frames are written innermost first.
SourceFrame Locations::best_frame() {
  const size_t start = scanner_.position();
  skip();
  const size_t end = scanner_.position();
  scanner_.seek(start);
  SourceFrame best;
  while (scanner_.position() < end) {
    if (scanner_.peek() == '#') {
      if (const auto alias = aliases_.find(scanner_.name('#')); alias != aliases_.end()) {
        best.consider(alias->second);
      }
    } else if (scanner_.peek() == '"') {
      const std::string_view name = scanner_.quoted();
      const bool is_file = scanner_.accept(":") && scanner_.peeks_digit();
      best.consider(is_file ? SourceFrame::at(name, scanner_.integer()) : SourceFrame::named(name));
    } else {
      scanner_.skip();
    }
  }
  return best;
}

void Locations::resolve(std::string_view text, Program& program) {
  LineCounter lines(text);
  HashMap<std::tuple<std::string_view, int64_t, std::string_view>, uint32_t> known;
  std::vector<uint32_t> locations = {0};
  for (const Site& site : std::span(sites_).subspan(1)) {
    SourceFrame frame;
    if (site.annotation) {
      scanner_.seek(*site.annotation);
      frame = best_frame();
    }
    const auto next = static_cast<uint32_t>(program.locations.size());
    if (frame.origin == SourceFrame::Origin::kUnknown) {
      program.locations.push_back({lines.place(site.start)});
      locations.push_back(next);
      continue;
    }
    const auto [entry, is_new] = known.try_emplace({frame.file, frame.line, frame.scope}, next);
    if (is_new) {
      program.locations.push_back(
          {fmt::format("{}:{}", unescape(frame.file), frame.line), unescape(frame.scope)});
    }
    locations.push_back(entry->second);
  }
  renumber(program.module, locations);
}

}  // namespace pronghorn::stablehlo::text
