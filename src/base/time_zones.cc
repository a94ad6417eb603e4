#include "base/time_zones.h"

#include <arrow/vendored/datetime.h>
#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {

const TimeZone* FindZone(const std::string& name) {
  try {
    return name == "UTC" ? nullptr : arrow_vendored::date::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw InputError(
        Cat("'", name, "' is not a time zone. Use an IANA name, such as Europe/Paris."));
  }
}

}  // namespace intarsia
