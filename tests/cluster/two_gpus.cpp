#include "harness/harness.hpp"

namespace {

const softmargin::harness::Scenario scenario({.devices = 2});

}  // namespace
