# Installs what a checkout needs, and builds it.

build_dir=$root/build/dev
cmake_options=()
python=$root/.venv/bin/python
pip=("$python" -m pip --quiet --disable-pip-version-check)
mapfile -t prerequisites < <(awk '!/^#/ { print $1 }' "$root/cmake/prerequisites.txt")
debian_packages=("${prerequisites[@]}" ccache clang-format-22 clang-tidy-22 cmake g++ git
  libclang-rt-22-dev libgtest-dev ninja-build python3-venv)

# Relative paths, so that checkouts and build folders share ccache's objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian_packages() {
  local states
  states=$(dpkg-query -W -f '${db:Status-Status}\n' "${debian_packages[@]}" 2>&1) &&
    ! grep -qvx installed <<<"$states" && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${debian_packages[@]}"
}

install_without_native_parts() {
  "${pip[@]}" install --no-build-isolation --no-deps -Cwheel.cmake=false -Cwheel.py-api=py3 "$@"
}

# The package's native parts are links to the build folder.
install_python_packages() {
  local stamp=$root/.venv/installed wanted
  wanted=$root$(cat "$root/requirements-dev.txt" "$root/pyproject.toml")
  [[ -x $python && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  [[ -x $python ]] || python3 -m venv --clear "$root/.venv"
  "${pip[@]}" install -r "$root/requirements-dev.txt"
  install_without_native_parts -Ceditable.mode=inplace -e "$root"
  ln -sfr -t "$root/python/pronghorn" "$root"/build/dev/{libpronghorn{,_standalone}.so,_bridge.abi3.so}
  echo "$wanted" >"$stamp"
}

configure() {
  [[ -f $build_dir/build.ninja ]] && return
  cmake -S "$root" -B "$build_dir" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DPRONGHORN_TESTS=ON -DPython_EXECUTABLE="$python" "${cmake_options[@]}"
}

# Installs what is missing and builds the given targets. Writes only to stderr, and only if there is
# work to do. The lock lets several commands start at once.
prepare() (
  exec >&2
  mkdir -p "$build_dir"
  exec 9>"$build_dir/lock"
  flock 9
  install_debian_packages
  install_python_packages
  configure
  (($# == 0)) || ninja -C "$build_dir" -j "$(nproc)" "$@" |
    sed -uE '/^ninja: (Entering|no work)|Re-checking globbed/d'
)
