// Which of the loops in exec/simd this process runs.
#pragma once

namespace rabbet::stream::exec {

const char* instruction_set_name();

}  // namespace rabbet::stream::exec
