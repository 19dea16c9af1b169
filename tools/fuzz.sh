#!/usr/bin/env bash
# fuzz.sh SECONDS [PARSER...]: runs libFuzzer on each of weft's own parsers for so long, under the
# address and undefined-behaviour sanitizers. An input that fails is left in build/fuzz.
set -euo pipefail
seconds=$1
shift
(($#)) || set -- safetensors gguf stamp prompt merges vocabulary unigram sentencepiece body job picture
work=$PWD/build/fuzz
references=$PWD/build/references
torch=$(tools/setup.sh libtorch)
mkdir -p "$work"

flags=(-std=c++23 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
compile() {
  printf '#include "%s"\n' "${@:2}" >"$work/$1.cpp"
  ccache clang++-22 "${flags[@]}" -I. -Isdk/include -isystem "$torch/include" -DTOML_SHARED_LIB=1 \
    -DWEFT_SDK_VERSION="\"$(build/bin/weft --version | cut -d' ' -f2)\"" -c "$work/$1.cpp" -o "$work/$1.o"
}
compile files framework/weights/{gguf,safetensors,stored_rows,tensor_file}.cpp framework/{plugins/stamp,system/mapped_file}.cpp &
compile tokenizers plugins/text_encoders/tokenizers/*.cpp
wait $!
compile inputs framework/job/{input_keys,job_document,toml_text}.cpp sdk/src/files.cpp &
compile pictures framework/media/{backdrop,jpeg_decoder,orientation,picture_reader,png_decoder,png_reader,webp_decoder}.cpp
wait $!
compile text sdk/text/*.cpp &
compile entry framework/server/{form,uploads}.cpp tests/fuzz/parsers.cpp
wait $!
# The archive has whole folders in one object. The definitions that come first are the ones that count.
clang++-22 "${flags[@]}" -Wl,--allow-multiple-definition "$work"/*.o \
  build/framework/libweft_framework.a build/kernels/libweft_kernels.a \
  -Lbuild/lib -lweft_sdk -L"$torch/lib" -ltorch_cpu -lc10 -licuuc -licui18n -lgumbo -lhwy -lgomp \
  -lpng -lturbojpeg -lwebp -lwebpdemux -ltomlplusplus \
  -Wl,-rpath,"$PWD/build/lib:$torch/lib" -o "$work/fuzzer"

seed() {
  case $1 in
    safetensors) cp "$references"/pixart-2.safetensors "$(ls -Sr "$references"/lora/*.safetensors | sed -n 1p)" "$2" ;;
    gguf) cp "$(find "$references" -name '*.gguf' -printf '%s %p\n' | sort -n | sed -n '1s/^[0-9]* //p')" "$2" ;;
    stamp) strip -o "$2/plugin" build/lib/weft/test-plugins/throwing/throwing.so ;;
    prompt) echo 'cafÃ© &amp;amp; 你好 👩‍👩‍👧 <extra_id_0> <|im_start|>' >"$2/prompt" ;;
    merges) cp "$work/folder/clip/merges.txt" "$2" ;;
    vocabulary) cp "$work/folder/qwen/vocab.json" "$2" ;;
    unigram) cp "$references/small-umt5/tokenizer.json" "$2" ;;
    sentencepiece) cp "$work/folder/spiece/spiece.model" "$2" ;;
    job) cp configs/*.toml "$2" ;;
    picture) cp "$references"/picture-files/{turned,coloured,quirky}/* "$2" ;;
    body)
      printf 'application/json\n{"prompt": "a", "image": "data:image/png;base64,aGk="}' >"$2/json"
      printf 'multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; %s\r\n\r\n1\r\n--b--\r\n' \
        'name="image[]"; filename="a.png"' >"$2/form"
      ;;
  esac
}

status=0
for parser in "$@"; do
  rm -rf "$work/folder"
  mkdir -p "$work/folder" "$work/corpus/$parser"
  cp -r "$references/dev/tokenizer" "$work/folder/clip"
  cp -r "$references/small-qwen2" "$work/folder/qwen"
  cp -r "$references/dev/tokenizer_2" "$work/folder/t5"
  cp -r "$references/dev/tokenizer_2" "$work/folder/spiece"
  seed "$parser" "$work/corpus/$parser"
  WEFT_FUZZ=$parser WEFT_FUZZ_FOLDER=$work/folder "$work/fuzzer" -max_total_time="$seconds" -timeout=10 \
    -malloc_limit_mb=512 -artifact_prefix="$work/$parser-" "$work/corpus/$parser" 2>"$work/$parser.log" || status=1
  echo "$parser: $(grep -E '^(Done|SUMMARY)' "$work/$parser.log")"
done
exit $status
