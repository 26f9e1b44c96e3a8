#pragma once

#include "spank/orders.hpp"
#include "spank/srun/application.hpp"
#include "spank/srun/waiter.hpp"

namespace steplace {

/// Turns a grant into srun's options.
class Steering {
 public:
  Steering(const Application& application, Grant grant, bool has_node_half);

  [[nodiscard]] const Grant& grant() const { return grant_; }
  /// Whether Slurm will create the step without waiting for any other.
  [[nodiscard]] bool overlaps() const;

  void before_creation() const;

  /// Fails unless `map`, which Slurm has made, keeps what our options promise.
  void check_layout(const NamedMap& map) const;

  /// srun reads its options once more for the launch. Those that only the controller must not see go back in.
  /// Unless the step has a single component, srun works from copies by then, and only `orders` counts.
  void before_launch(Orders& orders, bool is_whole_step) const;

 private:
  /// Whether each rank's node is promised, not just the set of nodes.
  [[nodiscard]] bool promises_map() const;
  [[nodiscard]] bool needs_arbitrary() const;
  [[nodiscard]] std::string distribution() const;
  [[nodiscard]] bool srun_keeps_task_count() const;
  [[nodiscard]] Binder binder() const;
  [[nodiscard]] Binder wanted_binder() const;
  [[nodiscard]] bool is_exact() const;
  [[nodiscard]] bool has_gpus_to_share_out() const;
  [[nodiscard]] bool fills_sockets_itself() const;
  /// Whether the step is created without its -c, so that the node half may choose among all of the job's
  /// CPUs.
  [[nodiscard]] bool takes_all_cpus() const;

  const Application* application_;
  Grant grant_;
  bool has_node_half_;
  /// --gpus, as it was before any steering.
  std::string total_gpus_;
  bool had_gpus_per_node_;
};

}  // namespace steplace
