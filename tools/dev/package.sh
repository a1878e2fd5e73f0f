# Builds the wheel, and installs it beside the newest JAX.

# Debian's Gloo needs the C++ library of this release, so no older one is possible.
wheel_platform=manylinux_2_35_$(uname -m)
# What is compiled into the plugin, and so is not among the shared libraries that it loads.
built_in_packages=(libabsl-dev libcereal-dev libprotozero-dev llvm-22-dev nlohmann-json3-dev)

# The Debian packages whose libraries a wheel holds: all but those that every system has.
bundled_packages() {
  ldd "$build_dir/libpronghorn.so" |
    awk '/=>/ && $1 !~ /^lib(c|m|z|gcc_s|stdc\+\+)\.so/ { print "*/" $1 }' |
    xargs dpkg-query --search | cut -d: -f1 | sort -u
}

gather_licences() {
  local folder=$1 packages package
  packages=$(bundled_packages)
  mkdir -p "$folder"
  echo "Each is unchanged from Debian: \`apt-get source NAME=VERSION\` fetches its source." >"$folder/SOURCES"
  for package in "${built_in_packages[@]}" $packages; do
    cp "/usr/share/doc/$package/copyright" "$folder/$(dpkg-query -W -f '${source:Package}' "$package")"
    dpkg-query -W -f '${source:Package}=${source:Version}\n' "$package"
  done | sort -u >>"$folder/SOURCES"
  # Debian's notices point to these for the full texts.
  grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$folder"/* | sort -u |
    xargs cp -t "$folder"
  cp "$("$python" -c 'import importlib.metadata as m
print(next(f.locate() for f in m.files("jaxlib") if f.name.startswith("LICENSE")))')" "$folder/xla-ffi"
}

# pip compiles with the same commands as `prepare`, so ccache gives it the objects that were tested.
wheel() (
  prepare python_package
  exec >&2
  local work=$root/build/wheel
  rm -rf "$work"/{raw,third-party} "$root"/dist/pronghorn-*.whl
  gather_licences "$work/third-party"
  "${pip[@]}" wheel --no-deps --no-build-isolation -Cbuild-dir="$work" \
    -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -Ccmake.define.PRONGHORN_LICENCES="$work/third-party" -w "$work/raw" "$root"
  PATH=$root/.venv/bin:$PATH "$python" -m auditwheel repair --plat "$wheel_platform" \
    -w "$root/dist" "$work"/raw/*.whl
)

# The newest JAX needs a newer Python than Debian has.
newest() {
  local prefix=$root/build/newest
  local newest_pip=("$prefix/bin/python" -m pip --quiet --disable-pip-version-check)
  compgen -G "$root/dist/pronghorn-*.whl" >/dev/null || wheel
  {
    [[ -x $prefix/bin/python ]] ||
      micromamba create --quiet --yes --prefix "$prefix" -c conda-forge python=3.13 pip
    # pip would keep an earlier build of the same version.
    "${newest_pip[@]}" --quiet uninstall --yes pronghorn
    "${newest_pip[@]}" install -r "$root/requirements-newest.txt" "$root"/dist/pronghorn-*.whl
  } >&2
  exec "$prefix/bin/python" "$@"
}
