#include "lakefold/sql/functions/tables.h"

namespace lakefold::sql {
Functions ArrayFunctions() { return {}; }
Functions DateFunctions() { return {}; }
Functions FormatFunctions() { return {}; }
Functions GeneratorFunctions() { return {}; }
Functions HashFunctions() { return {}; }
Functions JsonFunctions() { return {}; }
Functions LambdaFunctions() { return {}; }
Functions MathFunctions() { return {}; }
Functions PatternFunctions() { return {}; }
Functions StringFunctions() { return {}; }
}  // namespace lakefold::sql
