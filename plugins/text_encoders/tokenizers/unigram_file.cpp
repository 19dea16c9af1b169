#include "unigram_file.h"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <protozero/pbf_reader.hpp>

#include "tokenizer_files.h"
#include "weft/files.h"

namespace weft::text {
namespace {

std::string decode_base64(const std::string& text) {
  namespace iterators = boost::archive::iterators;
  using Bytes = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  // Padding decodes to trailing zeros, which a character map ends in anyway.
  return {Bytes(text.data()), Bytes(text.data() + text.size() / 4 * 4)};
}

std::string find_character_map(const nlohmann::json& normalizer) {
  if (normalizer.contains("precompiled_charsmap")) {
    return decode_base64(normalizer["precompiled_charsmap"]);
  }
  if (normalizer.contains("normalizers")) {
    for (const nlohmann::json& step : normalizer["normalizers"]) {
      if (step.contains("precompiled_charsmap")) {
        return decode_base64(step["precompiled_charsmap"]);
      }
    }
  }
  return {};
}

UnigramFile from_json(const nlohmann::json& tokenizer) {
  UnigramFile file{{}, find_character_map(tokenizer.value("normalizer", nlohmann::json()))};
  for (const nlohmann::json& piece : tokenizer.at("model").at("vocab")) {
    file.pieces.push_back({piece.at(0), piece.at(1)});
  }
  return file;
}

// The fields of SentencePiece's ModelProto that matter here.
using protozero::pbf_wire_type;
constexpr uint32_t kPieces = protozero::tag_and_type(1, pbf_wire_type::length_delimited);
constexpr uint32_t kPieceText = protozero::tag_and_type(1, pbf_wire_type::length_delimited);
constexpr uint32_t kPieceScore = protozero::tag_and_type(2, pbf_wire_type::fixed32);
constexpr uint32_t kNormalizer = protozero::tag_and_type(3, pbf_wire_type::length_delimited);
constexpr uint32_t kCharacterMap = 2;

UnigramFile::Piece read_piece(protozero::pbf_reader message) {
  UnigramFile::Piece piece;
  while (message.next()) {
    if (message.tag_and_type() == kPieceText) {
      piece.text = message.get_string();
    } else if (message.tag_and_type() == kPieceScore) {
      piece.score = message.get_float();
    } else {
      message.skip();
    }
  }
  return piece;
}

UnigramFile from_sentencepiece(const std::filesystem::path& path) {
  const std::string bytes = read_file(path, kMostVocabularyMiB);
  UnigramFile file;
  try {
    for (protozero::pbf_reader model(bytes); model.next();) {
      if (model.tag_and_type() == kPieces) {
        file.pieces.push_back(read_piece(model.get_message()));
      } else if (model.tag_and_type() == kNormalizer) {
        protozero::pbf_reader normalizer = model.get_message();
        if (normalizer.next(kCharacterMap, pbf_wire_type::length_delimited)) {
          file.character_map = normalizer.get_string();
        }
        return file;  // the pieces come first
      } else {
        model.skip();
      }
    }
  } catch (const protozero::exception& error) {
    throw InputError(path.string(), ": truncated, or not a SentencePiece model: ", error.what());
  }
  throw InputError(path.string(), ": truncated: it ends before its normaliser");
}

}  // namespace

UnigramFile read_unigram_file(const TokenizerFiles& files) {
  return files.combined.empty() ? from_sentencepiece(files.folder / "spiece.model")
                                : from_json(files.combined);
}

}  // namespace weft::text
