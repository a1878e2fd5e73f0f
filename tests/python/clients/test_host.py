"""What passes between a running program and its caller."""

import ctypes
import threading

import numpy as np
import pytest
from ops.oracle import assert_same

from . import pjrt
from .pjrt import OUT, Executable, PjrtError, call, host_array, read_words, wait, words

X = np.float32([[1, 2, 3], [4, 5, 6]])

DOUBLER = """
func.func @main(%steps: tensor<i32>) -> tensor<2x3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %none = stablehlo.constant dense<0.0> : tensor<2x3xf32>
  %last:2 = stablehlo.while(%left = %steps, %sum = %none) : tensor<i32>, tensor<2x3xf32>
  cond {
    %more = stablehlo.compare GT, %left, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %start = stablehlo.create_token : !stablehlo.token
    %x, %got = "stablehlo.infeed"(%start)
      : (!stablehlo.token) -> (tensor<2x3xf32>, !stablehlo.token)
    %twice = stablehlo.add %x, %x : tensor<2x3xf32>
    %put = "stablehlo.outfeed"(%twice, %got)
      : (tensor<2x3xf32>, !stablehlo.token) -> !stablehlo.token
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.subtract %left, %one : tensor<i32>
    %total = stablehlo.add %sum, %x : tensor<2x3xf32>
    stablehlo.return %next, %total : tensor<i32>, tensor<2x3xf32>
  }
  return %last#1 : tensor<2x3xf32>
}"""
NEGATE = """
func.func @main(%x: tensor<2x3xf32> {jax.buffer_donor = true}) -> tensor<2x3xf32> {
  %y = stablehlo.negate %x : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}"""


def feed(array):
    call("Host_TransferToInfeed", pjrt.device(), *host_array(array))


def take(like):
    array = np.empty_like(like)
    call("Host_TransferFromOutfeed", pjrt.device(), *host_array(array))
    return array


def is_ready(event):
    return bool(call("Event_IsReady", event, OUT)[1])


def test_one_thread_can_start_a_program_and_then_feed_it():
    (total,), done = Executable.of(DOUBLER).start(np.int32(3))
    for step in range(3):
        assert not is_ready(done)
        feed(X + step)
        assert_same(take(X), 2 * (X + step))
    wait(done)
    assert_same(total.numpy(), 3 * X + 3)


def test_work_on_a_pending_result_does_not_block():
    doubler = Executable.of(DOUBLER)
    (first,), _ = doubler.start(np.int32(1))
    (negated,), _ = Executable.of(NEGATE).start(first)
    (second,), _ = doubler.start(np.int32(1))
    assert call("Buffer_IsDeleted", first.handle, OUT)[1]
    copy = np.empty_like(X)
    copied = call("Buffer_ToHostBuffer", negated.handle, 0, copy, copy.nbytes, OUT)[4]
    assert not is_ready(copied)
    feed(X)
    feed(X + 1)
    wait(copied)
    assert_same(copy, -X)
    assert_same(second.numpy(), X + 1)
    assert_same(np.stack([take(X), take(X)]), np.stack([2 * X, 2 * X + 2]))


def test_an_array_of_the_wrong_type_fails_the_run_and_stays_in_the_infeed():
    feed(X.T.copy())
    (total,), done = Executable.of(DOUBLER).start(np.int32(1))
    reason = r"next array of the infeed is f32\[3,2\], not f32\[2,3\]\n  at line 11"
    for use in (lambda: wait(done), total.numpy, lambda: Executable.of(NEGATE)(total)):
        with pytest.raises(PjrtError, match=reason):
            use()
    assert_same(pjrt.run(DOUBLER.replace("2x3", "3x2"), np.int32(1))[0], X.T)
    with pytest.raises(PjrtError, match=r"next array of the outfeed is f32\[3,2\]"):
        take(X)
    assert_same(take(X.T.copy()), 2 * X.T)


def test_a_call_that_would_be_deferred_is_still_refused_at_once():
    with pytest.raises(PjrtError, match=r"argument 0 of main must be s32\[\]"):
        Executable.of(DOUBLER).start(np.float32(1))


def test_destroying_a_client_cancels_its_waiting_runs(monkeypatch):
    client = pjrt.client.__wrapped__()
    monkeypatch.setattr(pjrt, "client", lambda: client)
    done = Executable.of(DOUBLER).start(np.int32(1))[1]
    call("Client_Destroy", client)
    with pytest.raises(PjrtError, match="CANCELLED: the client was destroyed"):
        wait(done)


def test_the_callback_of_a_run_may_destroy_its_client(monkeypatch):
    client = pjrt.client.__wrapped__()
    monkeypatch.setattr(pjrt, "client", lambda: client)
    done = Executable.of(DOUBLER).start(np.int32(1))[1]
    destroyed = threading.Event()

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    def on_ready(error, argument):
        call("Client_Destroy", client)
        destroyed.set()

    call("Event_OnReady", done, ctypes.cast(on_ready, ctypes.c_void_p).value, 0)
    feed(X)
    assert destroyed.wait(60)
    wait(done)


def test_a_forked_child_does_not_wait_for_its_parents_runs(run_script, request):
    script = """
    import os, signal, numpy as np, pytest
    from clients.pjrt import Executable, PjrtError, call, client, run, wait
    from clients.test_host import DOUBLER, NEGATE, X, feed

    doubler = Executable.of(DOUBLER)
    (total,), done = doubler.start(np.int32(1))
    if os.fork() == 0:
        signal.alarm(60)
        with pytest.raises(PjrtError, match="had not ended when this process was forked"):
            total.numpy()
        with pytest.raises(PjrtError, match="create another client"):
            doubler.start(np.int32(1))
        assert (run(NEGATE, X)[0] == -X).all()
        call("Client_Destroy", client())
        os._exit(0)
    assert os.wait()[1] == 0
    feed(X)
    assert (total.numpy() == X).all()
    """
    run_script(script, PYTHONPATH=str(request.path.parents[1]))


ROUND_TRIP = """
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %start = stablehlo.create_token : !stablehlo.token
  %sent = "stablehlo.send"(%x, %start) {is_host_transfer = true,
    channel_handle = #stablehlo.channel_handle<handle = 4, type = 2>}
    : (tensor<2x3xf32>, !stablehlo.token) -> !stablehlo.token
  %y, %got = "stablehlo.recv"(%sent) {is_host_transfer = true,
    channel_handle = #stablehlo.channel_handle<handle = 5, type = 3>}
    : (!stablehlo.token) -> (tensor<2x3xf32>, !stablehlo.token)
  %sum = stablehlo.add %x, %y : tensor<2x3xf32>
  return %sum : tensor<2x3xf32>
}"""
Address, Size = ctypes.c_void_p, ctypes.c_size_t


class Host:
    """Keeps what a program sends, and the stream that it receives from."""

    def __init__(self, failure=b""):
        self.failure, self.has_stream = failure, threading.Event()
        self.functions = [
            ctypes.CFUNCTYPE(Address, Address, Address, Size, ctypes.c_bool, Address)(self.send),
            ctypes.CFUNCTYPE(None, Address, Address)(self.receive),
        ]
        send, receive = (ctypes.cast(function, Address).value for function in self.functions)
        self.callbacks = {"sends": [(4, 0, send)], "receives": [(5, 0, receive)]}

    def send(self, chunk, make_error, total, is_last, _):
        data, size, deleter, argument = read_words(chunk, 4)
        self.sent = ctypes.string_at(data, size), total, is_last
        ctypes.CFUNCTYPE(None, Address, Address)(deleter)(data, argument)
        error_type = ctypes.CFUNCTYPE(Address, ctypes.c_int, ctypes.c_char_p, Size)
        make_error = error_type(read_words(make_error, 1)[0])
        return make_error(13, self.failure, len(self.failure)) if self.failure else None

    def receive(self, stream, _):
        self.stream = stream
        self.has_stream.set()

    def add(self, array):
        self.has_stream.wait()
        chunk = words(array, array.nbytes, 0, 0)
        wait(call("CopyToDeviceStream_AddChunk", self.stream, chunk, OUT)[2])

    def bytes(self, which):
        return call(f"CopyToDeviceStream_{which}Bytes", self.stream, OUT)[1]


@pytest.mark.parametrize("encode", [str, pjrt.as_bytecode])
def test_send_and_recv(encode):
    host = Host()
    (total,), done = Executable.of(encode(ROUND_TRIP)).start(X, **host.callbacks)
    host.add(10 * X[0])
    assert host.sent == (X.tobytes(), X.nbytes, True)
    assert (host.bytes("Current"), host.bytes("Total")) == (12, 24)
    with pytest.raises(PjrtError, match="the chunk has 24 bytes, but the stream has room for 12"):
        host.add(X)
    host.add(10 * X[1])
    call("CopyToDeviceStream_Destroy", host.stream)
    wait(done)
    assert_same(total.numpy(), 11 * X)


def test_a_transfer_that_fails_ends_the_run():
    executable = Executable.of(ROUND_TRIP)
    with pytest.raises(PjrtError, match="no send callback for channel 4\n  at line 4"):
        executable(X)
    host = Host(b"disk full")
    with pytest.raises(PjrtError, match="INTERNAL: the send callback failed: disk full"):
        executable(X, **host.callbacks)
    host = Host()
    done = executable.start(X, **host.callbacks)[1]
    host.add(X[0])
    call("CopyToDeviceStream_Destroy", host.stream)
    with pytest.raises(PjrtError, match="destroyed after 12 of its 24 bytes"):
        wait(done)


@pytest.fixture
def context():
    handle = call("ExecuteContext_Create", OUT)[0]
    yield handle
    call("ExecuteContext_Destroy", handle)


def test_a_seed_fixes_the_random_draws_of_a_run(context):
    executable = Executable.of("""
    func.func @main(%low: tensor<f32>, %high: tensor<f32>) -> (tensor<8xf32>, tensor<8xf32>) {
      %shape = stablehlo.constant dense<8> : tensor<1xi64>
      %a = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
        : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<8xf32>
      %b = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
        : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<8xf32>
      return %a, %b : tensor<8xf32>, tensor<8xf32>
    }""")

    def draw(seed=None):
        if seed is not None:
            call("Host_SetSeed", context, seed)
        return np.concatenate(executable(np.float32(0), np.float32(1), context=context))

    draws = [draw(), draw(), draw(1), draw(2)]
    assert np.unique(draws).size == 64
    assert_same(draw(1), draws[2])


def test_a_run_knows_its_ids_and_fills_in_a_profile(context):
    executable = Executable.of("""
    func.func @main() -> (tensor<i64>, tensor<i32>) {
      %run = stablehlo.custom_call @pronghorn_run_id() : () -> tensor<i64>
      %launch = stablehlo.custom_call @pronghorn_launch_id() : () -> tensor<i32>
      return %run, %launch : tensor<i64>, tensor<i32>
    }""")
    earlier, _ = executable()
    profile = words(OUT, OUT, OUT)
    call("Host_SetProfile", context, profile)
    assert executable(launch_id=77, context=context) == profile[:2] == [earlier + 1, 77]
    assert profile[2] > 0


def test_compiled_code_asserts():
    executable = Executable.of("""func.func @main(%holds: tensor<i1>) {
      stablehlo.custom_call @pronghorn_assert(%holds)
        {backend_config = "too hot", has_side_effect = true} : (tensor<i1>) -> ()
      return
    }""")
    assert executable(np.True_) == []
    with pytest.raises(PjrtError, match="too hot\n  at line 2, column 7"):
        executable(np.False_)


def test_compiled_code_prints(capfd):
    text = """
    func.func @main(%x: tensor<2x3xf32>, %z: tensor<complex<f32>>, %b: tensor<2xi1>) {
      %h = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xbf16>
      stablehlo.custom_call @pronghorn_print(%h, %z)
        {backend_config = "100%s {}:", has_side_effect = true}
        : (tensor<2x3xbf16>, tensor<complex<f32>>) -> ()
      interpreter.print %b : tensor<2xi1>
      return
    }"""
    pjrt.run(text, X / 2, np.complex64(0.1 - 2j), np.array([True, False]))
    assert capfd.readouterr().err.splitlines() == [
        "100%s {}: bf16[2,3] [[0.5, 1, 1.5], [2, 2.5, 3]] c64[] (0.1, -2)",
        "bool[2] [true, false]",
    ]
