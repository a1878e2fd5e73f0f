# The sanitizers and the fuzzers.

asan=address,undefined,fuzzer-no-link

# Switches to a build in which these sanitizers instrument the matching sources of src/.
instrument() {
  build_dir=$root/build/$1
  cmake_options=(-DPRONGHORN_SANITIZERS="$2" -DPRONGHORN_SANITIZED="$3")
}

# Each fuzzer's inputs, and any that it fails on, are kept in build/corpus.
fuzz() {
  local seconds=$1 corpus=$root/build/corpus fuzzer
  prepare fuzzers
  PRONGHORN=off "$python" "$root/tests/fuzz/write_seeds.py" "$corpus"
  for fuzzer in "$build_dir"/tests/fuzz_${2:-*}; do
    PRONGHORN_NUM_THREADS=1 PRONGHORN_MEMORY_LIMIT=256M "$fuzzer" "$corpus/${fuzzer##*_}" \
      -max_total_time="$seconds" -max_len=8192 -timeout=60 -verbosity=0 -print_final_stats=1 \
      -artifact_prefix="$corpus/${fuzzer##*_}-"
  done
}

# The short run instruments only what handles threads, memory and outside input.
sanitize() {
  instrument tsan thread 'base|plugin|runtime/([a-z_]+.cc|ffi)|codegen'
  prepare unit_tests
  PRONGHORN_NUM_THREADS=3 TSAN_OPTIONS=die_after_fork=0 "$build_dir/unit_tests" --gtest_brief=1 \
    --gtest_filter='Allocator.*:CApi.*:Concurrency.*:Execute.*:FfiExtension.*:StridedCopy.*:ThreadPool.*'
  if [[ ${1:-} == --short ]]; then
    instrument asan-short "$asan" 'base|graph|plugin|runtime/[a-z_]+.cc|stablehlo'
  else
    instrument asan "$asan" '.*'
  fi
  prepare unit_tests
  "$build_dir/unit_tests" --gtest_brief=1
  fuzz 5
}
