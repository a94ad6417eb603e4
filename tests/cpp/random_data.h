// Seeded random Iceberg types, and values of them.
#pragma once

#include <random>

#include "iceberg/value.h"

namespace intarsia {

class RandomData {
 public:
  explicit RandomData(uint64_t seed) : engine_(seed) {}

  // Both ends included.
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  bool OneIn(int64_t odds) { return Between(1, odds) == 1; }

  // With unused ids.
  Field NewField(const std::string& name, int max_depth = 3);
  // In stored form.
  ArrayPtr Column(const Field& field, int64_t rows);

 private:
  Value Primitive(const Type& type, int64_t spread);
  static std::string Bytes(size_t length, int64_t seed, bool text);

  std::mt19937_64 engine_;
  int last_id_ = 0;
};

}  // namespace intarsia
