# The sanitizers and the fuzzers.

asan=address,undefined,fuzzer-no-link

# instrument NAME SANITIZERS LEVEL PATTERN: switches to a build in which these sanitizers instrument
# the matching sources of src/, at that level of optimisation.
instrument() {
  build_dir=$root/build/$1
  cmake_options=(-DPRONGHORN_SANITIZERS="$2" -DPRONGHORN_SANITIZED_LEVEL="$3" -DPRONGHORN_SANITIZED="$4")
}

instrument_everything() { instrument asan "$asan" 1 '.*'; }

# fuzz SECONDS [NAMES...]. Each fuzzer's inputs, and any that it fails on, are kept in build/corpus.
fuzz() {
  local seconds=$1 names=("${@:2}") corpus=$root/build/corpus name
  ((${#names[@]})) || mapfile -t names < <(basename -s .cc "$root"/tests/fuzz/*.cc)
  prepare "${names[@]/#/fuzz_}"
  PRONGHORN=off "$python" "$root/tests/fuzz/write_seeds.py" "$corpus"
  for name in "${names[@]}"; do
    PRONGHORN_NUM_THREADS=1 PRONGHORN_MEMORY_LIMIT=256M "$build_dir/tests/fuzz_$name" "$corpus/$name" \
      -dict="$corpus/names.dict" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
      -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$corpus/$name-"
  done
}

run_unit_tests() {
  prepare unit_tests
  "$build_dir/unit_tests" --gtest_brief=1 "$@"
}

# TSan must see every release of what threads share, so it takes whole layers, with the standard
# library inlined. Each file costs about three seconds, so the short run gives ASan only those that
# own raw memory or scan outside input.
sanitize() {
  local tests='Allocator.*:CApi.*:Concurrency.*:Execute.*:FfiExtension.*:StridedCopy.*:ThreadPool.*'
  local exposed='runtime/(allocator|attention|memory_budget|pacer|program|scratch|thread_pool)'
  exposed+='|plugin/(buffer|event|frame|interrupt|loaded_executable|storage|strided_copy)'
  exposed+='|plugin/(array_format|calls/buffer_calls|compile_options|serialization)'
  exposed+='|stablehlo/(bytecode/(container|decoder|parser)|text/(constants|literals|scanner))'
  local -x PRONGHORN_NUM_THREADS=3 TSAN_OPTIONS=die_after_fork=0
  instrument tsan thread 1 'base|plugin|runtime/([a-z_]+.cc|ffi)|codegen'
  run_unit_tests --gtest_filter="$tests"
  if [[ ${1:-} == --short ]]; then
    instrument asan-short "$asan" 0 "$exposed"
    run_unit_tests --gtest_filter="$tests:AllocationFailure.*:Reader.*"
    fuzz 3 bytecode text
  else
    instrument_everything
    run_unit_tests
    fuzz 5
  fi
}
