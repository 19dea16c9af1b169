#!/usr/bin/env bash
# lint.sh [REVISION]: checks the format of all code, and runs clang-tidy on all C++ files, or on
# those that changed since REVISION. A changed header is checked through a file that includes it.
set -euo pipefail
python=${WEFT_CACHE:?run this through make}/venv/bin/python
tracked() { git ls-files --cached --others --exclude-standard "$@"; }

tracked '*.cpp' '*.h' '*.cu' | xargs clang-format-22 --dry-run --Werror
"$python" -m ruff format --check --quiet
"$python" -m ruff check --quiet
"$python" -m mypy --cache-dir "$WEFT_CACHE/mypy"

changed() {
  { git diff --name-only --diff-filter=d "$1"; git ls-files --others --exclude-standard; } |
    while read -r file; do
      case $file in
        .clang-tidy) tracked '*.cpp' ;;
        *.cpp) echo "$file" ;;
        *.h)
          git grep --untracked -lE "#include \"(.*/)?${file##*/}\"" -- "${file%/*}/*.cpp" '*.cpp' |
            sed -n 1p || true
          ;;
      esac
    done
}

if (($#)); then changed "$1"; else tracked '*.cpp'; fi | xargs "$python" tools/tidy.py
