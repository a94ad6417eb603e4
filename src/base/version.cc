#include "intarsia/config.h"

namespace intarsia {

std::string_view LibraryVersion() { return INTARSIA_VERSION; }

}  // namespace intarsia
