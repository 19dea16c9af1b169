#!/usr/bin/env bash
# Installs what is missing for each named purpose: build, oracle, browser, lint, fuzz or bundle.
# `setup.sh libtorch` prints where LibTorch is. Set LIBTORCH to build against your own.
set -euo pipefail
cache=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}
python=$cache/venv/bin/python
tools=$(dirname "$0")

debian() {
  if ! command -v apt-get >/dev/null; then
    echo "Not a Debian system; assuming that it has the equivalents of: $*" >&2
    return
  fi
  local missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs those of the pinned NAME==VERSION packages that the environment lacks.
pypi() {
  if ! "$python" -c 'import pip' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || debian python3-venv
    python3 -m venv "$cache/venv"
  fi
  local present missing=()
  present=$("$python" -m pip list --format=freeze --disable-pip-version-check)
  for pin in "$@"; do
    grep -qixF "$pin" <<<"$present" || missing+=("$pin")
  done
  ((${#missing[@]})) || return 0
  echo "Installing into $cache/venv: ${missing[*]}" >&2
  "$python" -m pip install --quiet --disable-pip-version-check "${missing[@]}"
}

for purpose in "$@"; do
  case $purpose in
    build)
      debian ninja-build ccache pkg-config libboost-dev libboost-program-options-dev \
        libtomlplusplus-dev nlohmann-json3-dev libhwy-dev libgloo-dev libicu-dev libprotozero-dev \
        libpng-dev libturbojpeg0-dev libwebp-dev libgumbo-dev libgtest-dev libgmock-dev \
        libcurl4-openssl-dev libssl-dev
      command -v ffmpeg >/dev/null || debian ffmpeg
      [[ ${LIBTORCH:-} ]] || pypi "$(grep '^torch==' "$tools/requirements.txt")"
      ;;
    oracle)
      debian iproute2 openssl # for the tests of two machines, and of the hub's certificate
      mapfile -t pins < <(grep -v '^#' "$tools/requirements.txt")
      pypi "${pins[@]}"
      ;;
    browser) debian chromium chromium-driver ;;
    lint)
      debian clang-format-22 clang-tidy-22 libomp-22-dev
      pypi ruff==0.17.9 mypy==2.5.0
      ;;
    fuzz) debian clang-22 libclang-rt-22-dev ;;
    bundle) debian patchelf ;;
    libtorch)
      echo "${LIBTORCH:-$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch}"
      ;;
    *)
      echo "unknown purpose: $purpose" >&2
      exit 2
      ;;
  esac
done
