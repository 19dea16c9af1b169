#!/usr/bin/env bash
# bundle.sh BUILD BUNDLE: gathers what `make gpu-check` needs into a folder that can be carried to
# a GPU machine that has only Python, torch and transformers.
set -euo pipefail
build=$1
bundle=$2
limit_mib=60
python=${WEFT_CACHE:?run this through make}/venv/bin/python

rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,tools,tests}
cp "$build"/bin/{weft,weft_peak,weft_tests} "$bundle/bin"
cp -r "$build"/lib/{libweft_sdk.so,libweft_text.so,weft} "$bundle/lib"
rm "$bundle/lib/weft/hub.so" # the check needs no network, and libcurl's libraries would shadow Python's
cp tools/*.py "$bundle/tools"
cp -r tests/oracle "$bundle/tests"

# The host brings LibTorch, CUDA and the C run time. The rest travels, with our compiler's C++
# library, and compressed, because ICU's data alone is 30 MiB.
mapfile -t binaries < <(find "$bundle/bin" "$bundle/lib" -type f)
libraries=$(mktemp -d)
for binary in "${binaries[@]}"; do ldd "$build/${binary#"$bundle"/}"; done |
  awk '$3 ~ /^\/(usr\/)?lib\// || $1 ~ /^libstdc/ { print $3 }' | sort -u |
  grep -vE '/lib(c|m|dl|rt|util|pthread|gcc_s|gomp|cuda)\.so' | xargs cp --target-directory "$libraries"
strip "$libraries"/libstdc++*
tar --create --gzip --directory "$libraries" --file "$bundle/libraries.tar.gz" .
rm -r "$libraries"
for binary in "${binaries[@]}"; do
  strip "$binary"
  patchelf --remove-rpath "$binary" # gpu_check.py says where the libraries are
done

mapfile -t pins < <(grep -E '^(diffusers|ftfy|gguf|protobuf|sentencepiece|wcwidth)==' tools/requirements.txt)
for version in 3.11 3.12 3.13; do
  "$python" -m pip download --quiet --no-deps --python-version $version --dest "$bundle/wheels" "${pins[@]}"
done

size=$(du -sm --apparent-size "$bundle" | cut -f1)
echo "The bundle is $bundle, $size MiB"
((size < limit_mib)) || { echo "That is over the limit of $limit_mib MiB" >&2; exit 1; }
