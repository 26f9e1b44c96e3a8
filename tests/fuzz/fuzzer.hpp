#pragma once

// Each fuzzer is one file that defines `fuzz`. Bad input may end in an Error; any other exception is a fault.

#include <string>

namespace steplace {

void fuzz(const std::string& input);

/// Ends the run, and has libFuzzer keep the input, unless `holds`.
void require(bool holds, const char* claim);

/// A folder of this process's own, which is removed when it exits.
const std::string& scratch_folder();

}  // namespace steplace
