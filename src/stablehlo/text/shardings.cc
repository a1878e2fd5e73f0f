#include "stablehlo/text/shardings.h"

namespace pronghorn::stablehlo::text {
namespace {

const Attribute& make_empty_list(TermReader& terms) { return terms.make(Attribute::List()); }

// As in "x", or "x":(2)4 for a part of it.
const Attribute& read_axis(TermReader& terms) {
  Dictionary axis;
  axis.add("name", terms.make(terms.string()));
  if (terms.scanner.accept(":")) read_sub_axis(terms, axis);
  return terms.make(std::move(axis));
}

// As in {"x", ?}p1, where the priority only steers Shardy's own propagation.
const Attribute& read_dimension(TermReader& terms) {
  Scanner& scanner = terms.scanner;
  Attribute::List axes;
  bool is_open = false;
  scanner.list("{", "}", [&] {
    is_open = scanner.accept("?");
    if (!is_open) axes.push_back(&read_axis(terms));
  });
  if (scanner.accept("p")) scanner.integer();
  Dictionary dimension;
  dimension.add("axes", terms.make(std::move(axes)));
  dimension.add("is_closed", terms.make_flag(!is_open));
  return terms.make(std::move(dimension));
}

}  // namespace

void read_sub_axis(TermReader& terms, Dictionary& axis) {
  terms.scanner.expect("(");
  axis.add("pre_size", terms.make_integer(terms.scanner.integer()));
  terms.scanner.expect(")");
  axis.add("size", terms.make_integer(terms.scanner.integer()));
}

const Attribute& read_mesh(TermReader& terms) {
  Scanner& scanner = terms.scanner;
  Dictionary mesh;
  scanner.expect("<");
  mesh.add("axes", terms.list("[", "]", [&]() -> auto& {
    Dictionary axis;
    axis.add("name", terms.make(terms.string()));
    scanner.expect("=");
    axis.add("size", terms.make_integer(scanner.integer()));
    return terms.make(std::move(axis));
  }));
  const bool has_ids = scanner.accept(",");
  if (has_ids) scanner.expect_key("device_ids");
  mesh.add("device_ids", has_ids ? terms.untyped_attribute() : make_empty_list(terms));
  scanner.expect(">");
  return terms.make(std::move(mesh));
}

const Attribute& read_sharding(TermReader& terms) {
  Scanner& scanner = terms.scanner;
  Dictionary sharding;
  scanner.expect("<");
  sharding.add("mesh", scanner.accept_word("mesh") ? read_mesh(terms) : terms.make(terms.symbol()));
  scanner.expect(",");
  sharding.add("dimensions",
               terms.list("[", "]", [&]() -> auto& { return read_dimension(terms); }));
  for (std::string_view name : {"replicated", "unreduced"}) {
    scanner.accept(",");
    sharding.add(name, scanner.accept_key(name)
                           ? terms.list("{", "}", [&]() -> auto& { return read_axis(terms); })
                           : make_empty_list(terms));
  }
  scanner.expect(">");
  return terms.make(std::move(sharding));
}

const Attribute& read_shardings(TermReader& terms) {
  return terms.list("[", "]", [&]() -> auto& { return read_sharding(terms); });
}

const Attribute& read_manual_axes(TermReader& terms) {
  return terms.list("{", "}", [&]() -> auto& { return terms.make(terms.string()); });
}

const Attribute* read_shardy_attribute(TermReader& terms, std::string_view name) {
  Scanner& scanner = terms.scanner;
  if (name == "sdy.mesh") return &read_mesh(terms);
  if (name == "sdy.sharding") return &read_sharding(terms);
  const size_t start = scanner.position();
  scanner.expect("<");
  const Attribute* inner = nullptr;
  if (name == "sdy.sharding_per_value") inner = &read_shardings(terms);
  if (name == "sdy" && scanner.accept_word("manual_axes")) inner = &read_manual_axes(terms);
  if (inner != nullptr) {
    scanner.expect(">");
  } else {
    scanner.seek(start);
  }
  return inner;
}

}  // namespace pronghorn::stablehlo::text
