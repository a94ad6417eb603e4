#include "base/compression.h"

#include <arrow/util/compression.h>

#include "base/bytes.h"
#include "base/status.h"

namespace intarsia {
namespace {

// Deflate cannot pass 1,032 to 1, but zstd can, by far. No real metadata comes near either.
size_t MaxExpandedBytes(std::string_view bytes) {
  return std::min(size_t{1} << 30, (1100 * bytes.size()) + 4096);
}

std::unique_ptr<arrow::util::Codec> MakeCodec(Compression compression) {
  using arrow::util::Codec;
  if (compression == Compression::kSnappy) return Unwrap(Codec::Create(arrow::Compression::SNAPPY));
  if (compression == Compression::kZstd) return Unwrap(Codec::Create(arrow::Compression::ZSTD));
  arrow::util::GZipCodecOptions options;
  options.compression_level = 1;
  if (compression == Compression::kDeflate) options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  return Unwrap(Codec::Create(arrow::Compression::GZIP, options));
}

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}
uint8_t* Writable(std::string& bytes) { return reinterpret_cast<uint8_t*>(bytes.data()); }

// Snappy has no streaming form, but begins with its expanded size.
std::string DecompressSnappy(std::string_view bytes) {
  const uint64_t size = ByteReader(bytes).Varint();
  if (size > MaxExpandedBytes(bytes) || size / 64 > bytes.size()) {
    throw Malformed("a block is too large");
  }
  std::string out(size, '\0');
  Unwrap<Malformed>(
      MakeCodec(Compression::kSnappy)
          ->Decompress(std::ssize(bytes), Unsigned(bytes), std::ssize(out), Writable(out)),
      "a block is damaged");
  return out;
}

}  // namespace

std::string Compress(Compression compression, std::string_view bytes) {
  const auto codec = MakeCodec(compression);
  std::string out(codec->MaxCompressedLen(std::ssize(bytes), Unsigned(bytes)), '\0');
  out.resize(
      Unwrap(codec->Compress(std::ssize(bytes), Unsigned(bytes), std::ssize(out), Writable(out))));
  return out;
}

std::string Decompress(Compression compression, std::string_view bytes) {
  if (compression == Compression::kSnappy) return DecompressSnappy(bytes);
  const auto decompressor = Unwrap(MakeCodec(compression)->MakeDecompressor());
  const size_t limit = MaxExpandedBytes(bytes);
  std::string out;
  size_t filled = 0;
  while (!decompressor->IsFinished()) {
    if (filled == out.size()) {
      if (filled >= limit) throw Malformed("it expands beyond 1 GiB, or 1,100 times its size");
      out.resize(std::min(limit, 2 * filled + 4 * bytes.size() + 1024));
    }
    const auto step = Unwrap<Malformed>(
        decompressor->Decompress(std::ssize(bytes), Unsigned(bytes),
                                 static_cast<int64_t>(out.size() - filled), Writable(out) + filled),
        "its compressed data is damaged");
    if (step.bytes_read == 0 && step.bytes_written == 0 && !decompressor->IsFinished()) {
      throw Malformed("its compressed data ends too early");
    }
    bytes.remove_prefix(step.bytes_read);
    filled += step.bytes_written;
  }
  out.resize(filled);
  return out;
}

}  // namespace intarsia
