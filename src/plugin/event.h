#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "plugin/abi/arguments.h"

namespace pronghorn::plugin {

// Something that ends once, perhaps in an error. Copies refer to the same thing, and its callbacks
// still run after the caller has destroyed its own copy.
class Event {
 public:
  static Event pending();
  // One that another thread will end. In a forked child, which lacks that thread, it has failed.
  static Event pending_in_this_process();
  // One that has ended.
  static Event of(const std::optional<Error>& error);
  // A handle for the caller. Success, which is nearly every event since programs run on the calling
  // thread, costs no allocation.
  Event* handle() const;
  static Event* ended(const std::optional<Error>& error = std::nullopt) {
    return of(error).handle();
  }
  static void destroy(Event* handle);

  void set(std::optional<Error> error) const;
  bool is_ready() const;
  // Blocks until the event has ended, and throws its error.
  void await() const;
  // As that, but returns the error.
  std::optional<Error> outcome() const;
  // The callback runs on the thread that ends the event, or on this one if it has ended.
  void on_ready(abi::EventCallback callback, void* argument) const;

 private:
  struct State;
  static Event success_;

  std::shared_ptr<State> state_;  // null for success
};

}  // namespace pronghorn::plugin
