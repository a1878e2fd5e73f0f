#include "plugin/calls/function_table.h"
#include "plugin/event.h"

namespace pronghorn::plugin {
namespace {

using enum abi::Slot;

void define_error_calls(FunctionTable& table) {
  // PJRT declares the first two as void, so their callers ignore what they return.
  table.define<Error_Destroy>([](abi::ErrorHandle* error) {
    if (error != nullptr) error->methods->destroy(error);
  });
  table.define<Error_Message>([](const abi::ErrorHandle& error) {
    abi::Text message;
    error.methods->message(&error, &message.data, &message.size);
    return message;
  });
  table.define<Error_GetCode>(
      [](const abi::ErrorHandle& error) { return error.methods->code(&error); });
  table.define<Error_ForEachPayload>([](const abi::ErrorHandle& /*has no payloads*/) {});
}

void define_event_calls(FunctionTable& table) {
  table.define<Event_Create>([] { return new Event(Event::pending()); });
  table.define<Event_Destroy>([](Event* event) { Event::destroy(event); });
  table.define<Event_Set>(
      [](abi::EventSet& args) { given(args.event, "event").set(to_error(args.status)); });
  table.define<Event_IsReady>([](const Event& event) { return event.is_ready(); });
  table.define<Event_Await>([](const Event& event) { event.await(); });
  table.define<Event_Error>([](const Event& event) {
    if (!event.is_ready()) fail(Code::kFailedPrecondition, "the event has not ended yet");
    event.await();
  });
  table.define<Event_OnReady>([](abi::EventOnReady& args) {
    given(args.event, "event").on_ready(given(args.callback, "callback"), args.argument);
  });
}

}  // namespace

void define_error_and_event_calls(FunctionTable& table) {
  define_error_calls(table);
  define_event_calls(table);
}

}  // namespace pronghorn::plugin
