# Formatting and linting.

# Sets `cpp` and `py` to the given files of each language, or to all of the project's.
select_sources() {
  local files=("$@") file
  (($#)) || { cd "$root" && mapfile -t files < <(git ls-files -co --exclude-standard); }
  cpp=() py=()
  for file in "${files[@]}"; do
    case $file in
      *.cc | *.h) cpp+=("$file") ;;
      *.py | *.pyi) py+=("$file") ;;
    esac
  done
}

format() {
  select_sources "$@"
  ((${#cpp[@]} == 0)) || clang-format-22 -i "${cpp[@]}"
  ((${#py[@]} == 0)) || "$python" -m ruff check --quiet --select I --fix "${py[@]}"
  ((${#py[@]} == 0)) || "$python" -m ruff format --quiet "${py[@]}"
}

lint() {
  select_sources "$@"
  if ((${#py[@]})); then
    "$python" -m ruff format --quiet --check "${py[@]}"
    "$python" -m ruff check --quiet "${py[@]}"
    (cd "$root" && "$python" -m mypy)
  fi
  if ((${#cpp[@]})); then
    clang-format-22 --dry-run --Werror "${cpp[@]}"
    printf '%s\n' "${cpp[@]}" | sed '/\.h$/d' |
      xargs -r -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p "$build_dir"
  fi
}
