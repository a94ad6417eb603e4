// The ordered stream as blocks, each of which has all the rows that its windows read.
#pragma once

#include <vector>

#include "series/ordered_stream.h"
#include "windows/reach.h"

namespace intarsia {

struct Block {
  OrderedRows rows;
  uint32_t first_new = 0;  // Those before it were in an earlier block too.
  bool is_open = false;    // Its last entity may go on in the next block.
};

class Blocks {
 public:
  // The loader must outlive it.
  Blocks(FileVersions versions, DeleteLoader& deletes, const GroupReading& reading, Reach back)
      : shape_(reading.shape),
        back_(std::move(back)),
        stream_(std::move(versions), deletes, reading) {}

  // As for the stream.
  void Include(KeyPlace first, int64_t size_bytes, std::function<OrderedRows()> make) {
    stream_.Include(std::move(first), size_bytes, std::move(make));
  }

  // The next few blocks, which can be used in parallel; none at the end. Columns that are replaced
  // in them are carried on. The last block of all is not open, and may have no new rows.
  std::vector<Block>& Next();

 private:
  const KeyShape shape_;
  const Reach back_;
  OrderedStream stream_;
  std::vector<Block> blocks_;
};

// Widens each span of the region by all the steps.
void Widen(Region& region, Region::Direction direction, const Reach& reach,
           const Region::Planner& plan, DeleteLoader& deletes);

}  // namespace intarsia
