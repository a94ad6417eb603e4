#include "parquet/flat_decoder.h"

#include <arrow/util/bit_util.h>
#include <algorithm>
#include "base/bytes.h"
#include "base/status.h"
#include "iceberg/arrow_types.h"
#include "parquet/checksums.h"
#include "parquet/flat_types.h"
#include "parquet/hybrid.h"
#include "parquet/pages.h"

namespace intarsia {
namespace {

// Short strings are copied in one piece of this size, so buffers have as much room to spare.
constexpr int64_t kCopyBytes = 16;

std::shared_ptr<arrow::Buffer> PaddedBuffer(int64_t size) {
  return Unwrap(arrow::AllocateBuffer(size + kCopyBytes));
}

bool IsStoredAs(const ThriftStruct& element, const ThriftStruct& expected) {
  const auto same = [&](int id) { return element.Integer(id) == expected.Integer(id); };
  const int64_t repetition = element.Integer(pq::element::kRepetition).value_or(pq::kRepeated);
  return (repetition == pq::kRequired || repetition == pq::kOptional) && same(pq::element::kType) &&
         same(pq::element::kConvertedType) &&
         element.Struct(pq::element::kLogicalType).Encode() ==
             expected.Struct(pq::element::kLogicalType).Encode();
}

// From the footer, which saves reading a chunk twice.
bool HasSimpleEncodings(const ThriftStruct& metadata) {
  // Older writers list bit-packing for levels that a flat column does not have.
  constexpr int kBitPacked = 4;
  return std::ranges::all_of(metadata.List(pq::column::kEncodings), [](std::string_view item) {
    const int64_t encoding = ByteReader(item).ZigZag();
    return encoding <= kBitPacked || encoding == pq::encoding::kHybridDictionary;
  });
}

bool UsesDictionary(int64_t encoding) {
  return encoding == pq::encoding::kPlainDictionary || encoding == pq::encoding::kHybridDictionary;
}

// Whether we can decode them all, and they have just the rows and at most the bytes that the footer
// gives.
bool AreSimple(const std::vector<Page>& pages, int64_t rows, int64_t expanded_bytes,
               bool is_optional) {
  for (const Page& page : pages) {
    expanded_bytes -= page.header.RequiredInteger(pq::page::kUncompressedSize);
    if (expanded_bytes < 0) return false;
    const auto type = page.header.Integer(pq::page::kType);
    const bool is_dictionary = type == pq::page::kDictionary && &page == pages.data();
    const ThriftStruct details =
        page.header.Struct(is_dictionary ? pq::page::kDictionaryHeader : pq::page::kDataHeader);
    const int64_t encoding = details.Integer(pq::page::kEncoding).value_or(-1);
    if (encoding != pq::encoding::kPlain && !UsesDictionary(encoding)) return false;
    if (is_dictionary) continue;
    if (type != pq::page::kData ||
        (is_optional && details.Integer(pq::page::kDefinitionEncoding) != pq::encoding::kHybrid))
      return false;
    rows -= details.RequiredInteger(pq::page::kValues);
    if (rows < 0) return false;
  }
  return rows == 0;
}

template <typename T>
T ReadPlain(ByteReader& in) {
  if constexpr (kIsBytes<T>) {
    return in.Bytes(in.Fixed<uint32_t>());
  } else {
    return in.Fixed<T>();
  }
}

template <typename T>
class FlatDecoder {
 public:
  FlatDecoder(int64_t rows, bool is_optional, arrow::Compression::type codec, RowIndices* run_ends)
      : rows_(rows),
        is_optional_(is_optional),
        codec_(Unwrap(arrow::util::Codec::Create(codec))),
        run_ends_(run_ends),
        cells_(PaddedBuffer((rows + 1) * int64_t{sizeof(Cell)})),
        next_(cells_->mutable_data_as<Cell>()) {
    if (kIsBytes<T>) *next_++ = 0;
  }

  ArrayPtr Decode(const std::vector<Page>& pages, const ArrowType& type) {
    for (const Page& page : pages) {
      page.CheckCrc();
      if (page.header.Integer(pq::page::kType) == pq::page::kDictionary) {
        ReadDictionary(page);
      } else {
        ReadData(page);
      }
    }
    arrow::BufferVector buffers = {validity_, cells_};
    if (kIsBytes<T>) buffers.push_back(Unwrap(bytes_.Finish(/*shrink_to_fit=*/false)));
    return arrow::MakeArray(arrow::ArrayData::Make(type, row_, std::move(buffers), nulls_));
  }

 private:
  // A number, or where a string ends.
  using Cell = std::conditional_t<kIsBytes<T>, int64_t, T>;

  std::string_view Expanded(const Page& page, std::shared_ptr<arrow::Buffer>& room) const {
    const int64_t size = page.header.RequiredInteger(pq::page::kUncompressedSize);
    if (!codec_ || (size == 0 && page.bytes.empty())) return page.bytes;
    if (size > INT32_MAX) throw Malformed("a page is larger than 2 GiB");
    if (!room || room->size() < size + kCopyBytes) room = PaddedBuffer(size);
    const auto* in = reinterpret_cast<const uint8_t*>(page.bytes.data());
    if (Unwrap<Malformed>(
            codec_->Decompress(std::ssize(page.bytes), in, size, room->mutable_data()),
            "its data is damaged") != size) {
      throw Malformed("a page has another size than its header says");
    }
    return {room->data_as<char>(), static_cast<size_t>(size)};
  }

  void ReadDictionary(const Page& page) {
    ByteReader in(Expanded(page, dictionary_room_));
    const int64_t count =
        page.header.Struct(pq::page::kDictionaryHeader).RequiredInteger(pq::page::kValues);
    if (std::cmp_greater(count, in.remaining() / 4)) throw Malformed("a dictionary ends too early");
    dictionary_.resize(count);
    for (T& entry : dictionary_) entry = ReadPlain<T>(in);
  }

  void ReadData(const Page& page) {
    ByteReader in(Expanded(page, page_room_));
    const ThriftStruct details = page.header.Struct(pq::page::kDataHeader);
    auto rows = static_cast<size_t>(details.RequiredInteger(pq::page::kValues));
    size_t count = is_optional_ ? ReadLevels(in.Bytes(in.Fixed<uint32_t>()), rows) : rows;
    const bool is_coded = count > 0 && UsesDictionary(details.RequiredInteger(pq::page::kEncoding));
    if (is_coded) ReadIndices(in, count);
    if (run_ends_ != nullptr && is_coded && count == rows) {
      rows = count = KeepOneIndexOfEachRun();
    } else if (run_ends_ != nullptr) {
      for (size_t i = 0; i < rows; ++i) EndRunAfter(1);
    }
    if (is_coded) {
      LookUpIndices();
    } else if constexpr (kIsBytes<T>) {
      Check(bytes_.Reserve(static_cast<int64_t>(in.remaining()) + kCopyBytes));
      for (size_t i = 0; i < count; ++i) Put(i, ReadPlain<T>(in));
    } else {
      in.Bytes(count * sizeof(T)).copy(reinterpret_cast<char*>(next_), count * sizeof(T));
    }
    if (count < rows) SpreadOverNulls(rows, count);
    next_ += rows;
    row_ += static_cast<int64_t>(rows);
  }

  // Returns how many of the rows have a value.
  size_t ReadLevels(std::string_view bytes, size_t rows) {
    if (ByteReader run(bytes);
        rows == 0 || (run.Varint() == rows << 1 && run.Fixed<uint8_t>() == 1))
      return rows;
    levels_.resize(rows);
    ReadHybrid(bytes, 1, levels_);
    if (std::ranges::max(levels_) > 1)
      throw Malformed("a page has a level that its column cannot have");
    return std::ranges::count(levels_, 1);
  }

  void ReadIndices(ByteReader& in, size_t count) {
    const int width = in.Fixed<uint8_t>();
    indices_.resize(count);
    ReadHybrid(in.Bytes(in.remaining()), width, indices_);
  }

  void EndRunAfter(int64_t rows) {
    run_ends_->push_back(
        static_cast<uint32_t>((run_ends_->empty() ? 0 : run_ends_->back()) + rows));
  }

  size_t KeepOneIndexOfEachRun() {
    size_t runs = 0;
    for (auto at = indices_.begin(); at != indices_.end();) {
      const uint32_t index = *at;
      const auto end = std::find_if(at, indices_.end(), [&](uint32_t i) { return i != index; });
      EndRunAfter(end - std::exchange(at, end));
      indices_[runs++] = index;
    }
    indices_.resize(runs);
    return runs;
  }

  void LookUpIndices() {
    const std::span<const T> dictionary(dictionary_);
    const auto entry = [dictionary](uint32_t index) -> const T& {
      if (index >= dictionary.size()) throw Malformed("a page points outside its dictionary");
      return dictionary[index];
    };
    if constexpr (kIsBytes<T>) {
      int64_t size = kCopyBytes;
      for (const uint32_t index : indices_) size += std::ssize(entry(index));
      Check(bytes_.Reserve(size));
      for (size_t i = 0; i < indices_.size(); ++i) Put(i, dictionary[indices_[i]]);
    } else {
      std::ranges::transform(indices_, next_, entry);
    }
  }

  void Put(size_t i, std::string_view value) {
    uint8_t* out = bytes_.mutable_data() + bytes_.length();
    if (value.size() <= kCopyBytes) {
      std::memcpy(out, value.data(), kCopyBytes);
    } else {
      std::memcpy(out, value.data(), value.size());
    }
    bytes_.UnsafeAdvance(std::ssize(value));
    next_[i] = bytes_.length();
  }

  // The page's values lie at its start, and move to their rows from the back.
  void SpreadOverNulls(size_t rows, size_t count) {
    if (!validity_) {
      validity_ = Unwrap(arrow::AllocateBitmap(rows_));
      std::memset(validity_->mutable_data(), 0xFF, validity_->size());
    }
    nulls_ += static_cast<int64_t>(rows - count);
    Cell* last = next_ + count;
    for (size_t row = rows; row-- > 0;) {
      if (levels_[row] == 1) {
        next_[row] = *--last;
      } else {
        next_[row] = kIsBytes<T> ? last[-1] : Cell{0};
        arrow::bit_util::ClearBit(validity_->mutable_data(), row_ + static_cast<int64_t>(row));
      }
    }
  }

  const int64_t rows_;
  const bool is_optional_;
  const std::unique_ptr<arrow::util::Codec> codec_;  // Null for none.
  RowIndices* const run_ends_;  // If it is set, a row of the result is a run of the chunk's.

  std::shared_ptr<arrow::Buffer> cells_;
  Cell* next_;  // That of row `row_`.
  int64_t row_ = 0;
  arrow::BufferBuilder bytes_;
  std::shared_ptr<arrow::Buffer> validity_;
  int64_t nulls_ = 0;

  std::shared_ptr<arrow::Buffer> dictionary_room_;
  std::shared_ptr<arrow::Buffer> page_room_;
  std::vector<T> dictionary_;
  std::vector<uint32_t> levels_;
  std::vector<uint32_t> indices_;
};

}  // namespace

ArrayPtr DecodeFlat(const ParquetFile& file, size_t group, const SchemaNode& column,
                    const Type& type, RowIndices* run_ends) {
  const auto element = FlatElement(type);
  if (!element || !column.children.empty() || !IsStoredAs(column.element, *element) ||
      file.has_defective_writer())
    return nullptr;
  const ThriftStruct metadata = file.ColumnMetadata(group, column.first_leaf);
  const auto codec = CodecOfChunk(metadata);
  if (!codec || !HasSimpleEncodings(metadata) ||
      ThriftStruct(file.groups()[group].chunks[column.first_leaf]).Has(pq::chunk::kFilePath))
    return nullptr;

  const ByteRange extent = ChunkExtent(metadata);
  file.CheckRange(extent);
  const auto buffer = PaddedBuffer(extent.length);
  file.input().Read(extent.offset, extent.length, buffer->mutable_data_as<char>());
  const std::string_view chunk(buffer->data_as<char>(), extent.length);
  CheckPageHeaders(chunk, metadata);

  std::vector<Page> pages;
  try {
    pages = PagesOf(chunk);
  } catch (const Malformed&) {
    return nullptr;  // Arrow stops at the last row, and so forgives a chunk whose size is too
                     // large.
  }
  const int64_t rows = file.groups()[group].rows;
  const bool is_optional = column.element.Integer(pq::element::kRepetition) == pq::kOptional;
  const int64_t expanded_bytes = metadata.Integer(pq::column::kUncompressedSize).value_or(0);
  if (!AreSimple(pages, rows, expanded_bytes, is_optional)) return nullptr;
  return VisitFlat(*element, [&]<typename T>(T) {
    return FlatDecoder<T>(rows, is_optional, *codec, run_ends).Decode(pages, StoredType(type));
  });
}

}  // namespace intarsia
