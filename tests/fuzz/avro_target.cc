// Manifests and manifest lists. The first byte says which, and how much of the file follows.
#include <array>

#include "base/compression.h"
#include "base/hash.h"
#include "iceberg/avro.h"
#include "iceberg/predicate.h"
#include "samples.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

// Few mutations of a whole file would get past its framing and compression to the records.
enum class AvroForm : uint8_t { kWholeFile, kSchemaAndRecords, kRecords, kIndexBounds };
enum class AvroUse : uint8_t { kList, kData, kPartitionedData, kDeletes };

ManifestFile ListEntryFor(AvroUse use) {
  return {.path = "m",
          .spec_id = use == AvroUse::kPartitionedData ? 1 : 0,
          .holds_deletes = use == AvroUse::kDeletes,
          .sequence_number = 7,
          .first_row_id = 100};
}

const PartitionSpec& SampleSpec(int id) {
  static const std::array kSpecs = {SampleMetadata().Spec(0), SampleMetadata().Spec(1)};
  return kSpecs.at(id);
}

ManifestEntry SampleEntry(const ManifestFile& manifest, int row) {
  DataFile file{.path = Cat("f", row), .spec_id = manifest.spec_id, .record_count = 10};
  for (const PartitionField& field : SampleSpec(manifest.spec_id).fields) {
    file.partition.push_back(
        field.transform.Apply(SampleValue(field.source_type, row + 1), field.source_type));
  }
  for (const int id : {1, 2, 7, 8}) {
    const Type& type = SampleMetadata().schema->FindRoute(id)->field->type;
    file.metrics.push_back({id, 90, 10, 1, 0, EncodeValue(SampleValue(type, 2), type),
                            EncodeValue(SampleValue(type, 4), type)});
  }
  file.split_offsets = {4, 50};
  file.sequence_number = row;
  if (manifest.holds_deletes) {
    file.content = row == 0 ? Content::kEqualityDeletes : Content::kPositionDeletes;
    file.equality_ids = {1, 2};
    file.referenced_data_file = "d";
    file.content_offset = file.content_size_bytes = 4;
  }
  return {static_cast<EntryStatus>(row), std::make_shared<DataFile>(file)};
}

std::string SampleAvroFile(AvroUse use) {
  ManifestFile manifest = ListEntryFor(use == AvroUse::kList ? AvroUse::kPartitionedData : use);
  const std::string bytes =
      WriteManifest({SampleEntry(manifest, 0), SampleEntry(manifest, 1), SampleEntry(manifest, 2)},
                    SampleMetadata(), manifest);
  manifest.index_bounds = {1, "four", ""};
  return use == AvroUse::kList ? WriteManifestList({manifest, manifest}, {}, 3) : bytes;
}

const std::string& SampleAvroSchema(AvroUse use) {
  static std::map<AvroUse, std::string> schemas;
  std::string& schema = schemas[use];
  if (schema.empty()) schema = AvroFile(SampleAvroFile(use)).header().at("avro.schema");
  return schema;
}

// As another engine would write it, with no checksum of ours.
std::string Container(std::string_view schema, std::string_view codec, const AvroBlock& block) {
  const std::string sync(16, 's');
  std::string out = "Obj\x01";
  PutZigZag(out, 2);
  for (const std::string_view part :
       std::array<std::string_view, 4>{"avro.schema", schema, "avro.codec", codec}) {
    PutAvroBytes(out, part);
  }
  out += Cat('\0', sync);
  PutZigZag(out, block.records);
  PutAvroBytes(out, block.bytes);
  return out + sync;
}

// With our checksum, without which the bounds are not read.
std::string ListWithBounds(const std::string& bounds) {
  const std::string sample = SampleAvroFile(AvroUse::kList);
  const auto [count, deflated] = AvroFile(sample).blocks().at(0);
  return WriteAvroFile(SampleAvroSchema(AvroUse::kList), {{kIndexBoundsKey, bounds}}, count,
                       [&](size_t record, std::string& out) {
                         if (record == 0) out += Decompress(Compression::kDeflate, deflated);
                       });
}

Seeds AvroSeeds() {
  Seeds seeds;
  for (const AvroUse use :
       {AvroUse::kList, AvroUse::kData, AvroUse::kPartitionedData, AvroUse::kDeletes}) {
    const auto add = [&](AvroForm form, const std::string& content) {
      seeds.push_back(static_cast<char>((4 * static_cast<int>(form)) + static_cast<int>(use)) +
                      content);
    };
    const std::string file = SampleAvroFile(use);
    const std::string& schema = SampleAvroSchema(use);
    const auto [count, deflated] = AvroFile(file).blocks().at(0);
    const std::string records = Decompress(Compression::kDeflate, deflated);
    add(AvroForm::kRecords, Cat(static_cast<char>(count), records));
    add(AvroForm::kSchemaAndRecords, Cat(static_cast<char>(count), schema, '\0', records));
    if (use != AvroUse::kList) continue;
    std::string snappy = Compress(Compression::kSnappy, records);
    PutFixed(snappy, __builtin_bswap32(Crc32(records)));
    add(AvroForm::kWholeFile, file);
    add(AvroForm::kIndexBounds, AvroFile(file).header().at(kIndexBoundsKey));
    add(AvroForm::kWholeFile, Container(schema, "snappy", {count, snappy}));
    add(AvroForm::kWholeFile, Container(schema, "deflate", {count, deflated}));
    add(AvroForm::kWholeFile,
        Container(schema, "zstandard", {count, Compress(Compression::kZstd, records)}));
  }
  return seeds;
}

void UseList(std::string_view bytes) {
  const ManifestFiles manifests = ReadManifestList(bytes);
  for (const ManifestFile& manifest : manifests) {
    for (const PartitionField& field : SampleSpec(1).fields) {
      RangeOfManifest(manifest, SampleSpec(1), field.source_id, field.source_type)
          .MayEqual(SampleValue(field.source_type, 2));
    }
  }
  MustWork([&] {
    const std::string written = WriteManifestList(manifests, {}, 3);
    Require(WriteManifestList(ReadManifestList(written), {}, 3) == written);
  });
}

void UseManifest(std::string_view bytes, ManifestFile manifest) {
  const PartitionSpec& spec = SampleSpec(manifest.spec_id);
  const ManifestEntries entries = ReadManifest(bytes, manifest, spec);
  for (const auto& [status, file] : entries) {
    spec.FolderOf(file->partition);
    for (const Field& field : SampleMetadata().schema->fields()) {
      if (field.type.is_nested()) continue;
      RangeOfFile(*file, spec, field.id, field.type).MayEqual(SampleValue(field.type, 2));
    }
  }
  const std::string written = WriteManifest(entries, SampleMetadata(), manifest);
  const ManifestEntries again = MustWork([&] { return ReadManifest(written, manifest, spec); });
  Require(std::ranges::equal(entries, again, [](const ManifestEntry& a, const ManifestEntry& b) {
    const auto facts = [](const DataFile& file) {
      return std::tuple(file.Identity(), file.PartitionKey(), file.record_count, file.content,
                        file.sequence_number, file.first_row_id, file.equality_ids);
    };
    return a.status == b.status && facts(*a.file) == facts(*b.file);
  }));
}

void RunAvro(std::string_view input) {
  const uint8_t choice = TakeChoice(input);
  const auto use = static_cast<AvroUse>(choice % 4);
  const auto form = static_cast<AvroForm>(choice / 4 % 4);
  std::string bytes(input);
  if (form == AvroForm::kIndexBounds) {
    bytes = ListWithBounds(bytes);
  } else if (form != AvroForm::kWholeFile) {
    const uint8_t count = TakeChoice(input);
    std::string_view schema = SampleAvroSchema(use);
    if (form == AvroForm::kSchemaAndRecords) {
      schema = input.substr(0, input.find('\0'));
      input.remove_prefix(std::min(input.size(), schema.size() + 1));
    }
    bytes = Container(schema, "null", {count, input});
  }
  WhileReading("Avro file", "of the fuzzer", [&] {
    if (form == AvroForm::kWholeFile) ReadManifestSpecId(bytes);
    use == AvroUse::kList ? UseList(bytes) : UseManifest(bytes, ListEntryFor(use));
  });
}

}  // namespace

Target AvroTarget() { return {AvroSeeds, RunAvro}; }

}  // namespace intarsia::fuzz
