#include "catalog/format_gate.h"

#include "catalog/metadata_folder.h"
#include "fixtures.h"

namespace intarsia {
namespace {

TEST(FormatGateTest, BeforeOneANewerMinorStopsEveryone) {
  EXPECT_EQ(AccessTo("0.1.9", "0.1.0"), Access::kWrite);
  EXPECT_EQ(AccessTo("0.0.3", "0.1.0"), Access::kWrite);
  EXPECT_EQ(AccessTo("0.2.0", "0.1.0"), Access::kNone);
  EXPECT_EQ(AccessTo("soon", "0.1.0"), Access::kNone);
}

TEST(FormatGateTest, FromOneANewerMinorStopsWritersAndANewerMajorReaders) {
  EXPECT_EQ(AccessTo("0.9.0", "1.2.0"), Access::kWrite);
  EXPECT_EQ(AccessTo("1.10.0", "1.2.0"), Access::kRead);
  EXPECT_EQ(AccessTo("2.0.0", "1.2.0"), Access::kNone);
}

TEST(MetadataNamesTest, BothNamingsGiveAVersion) {
  const auto version = [](const char* name) {
    return ParseMetadataName(name).value_or(MetadataName()).version;
  };
  EXPECT_EQ(version("v7.metadata.json"), 7);
  EXPECT_EQ(version("v7.gz.metadata.json"), 7);
  EXPECT_EQ(version("00007-2d907d9d-0f96-4bf3-9548-edfd9194704c.metadata.json.gz"), 8);
  for (const char* other :
       {"12345678-0f96-4bf3-9548-edfd9194704c.metadata.json", "v7.1.metadata.json",
        ".v7.metadata.json", "v7.metadata.json.crc", "backup.metadata.json"}) {
    EXPECT_EQ(version(other), 0) << other;
  }
}

}  // namespace
}  // namespace intarsia
