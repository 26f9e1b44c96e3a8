#pragma once

// A step manager forgets a step only when its nodes report that it is complete, and takes that message from
// no user. So a step that has to start over is launched there, with tasks that end before their program
// starts.

#include "common/base/file.hpp"
#include "spank/spank.hpp"

namespace steplace {

/// In srun, from before the launch to its exit.
class BlankLaunch {
 public:
  BlankLaunch();

  /// The real launch is to get all of srun's input.
  void put_input_back() const;

 private:
  Descriptor input_;
};

/// On a node.
bool is_blank_launch(spank_t spank) noexcept;

}  // namespace steplace
