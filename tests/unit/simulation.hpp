#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/core/queue/ended_steps.hpp"
#include "common/core/queue/life_cycle.hpp"
#include "common/core/queue/scheduler.hpp"
#include "common/core/request/options.hpp"
#include "common/core/request/srun_flags.hpp"
#include "tests/unit/support.hpp"

namespace steplace {

/// A random job, played against the real scheduler: steps with every option arrive, start children, fail and
/// die. Their sruns miss grants and start over, and nodes are lost. Unless its node is lost, a parent ends
/// only after its children, and a hub only once its joiners have started.
class Simulation {
 public:
  using Observer = std::function<void(const Changes&)>;

  /// In a `sweep`, most steps are exclusive and of a few kinds.
  Simulation(int seed, int steps, bool sweep = false);

  /// `observe` sees each change once the scheduler has run. Returns whether all steps came to an end.
  /// `foresee` sees it before.
  bool run(const Observer& observe, const Observer& foresee = nullptr);

  [[nodiscard]] const Policy& policy() const { return policy_; }

 private:
  struct Happening {
    enum class Kind { arrival, creation, lapse, resumption, return_to_queue, end, node_loss, tick } kind;
    /// For an arrival, the parent.
    Ticket ticket;
  };

  void play(const Happening& happening, Changes& changes);
  void create(Changes& changes, const Step& step);
  void return_to_queue(Changes& changes, const Step& step);
  void lose_node(Changes& changes, const Step* step);
  void follow_grant(Ticket ticket, Micros time);
  void react(const Changes& changes);
  void add_step(Changes& changes, const Step* parent);
  void ask_for_part_of_a_node(Request& request);
  GivenOptions random_options();
  SrunFlags random_flags();
  std::string random_node();
  [[nodiscard]] bool may_end(const Step& step) const;

  Dice dice_;
  bool sweep_;
  /// Whether most steps share nodes, and compete for their CPUs, memory and GPUs.
  bool is_crowded_;
  State state_;
  Policy policy_;
  std::multimap<Micros, Happening> future_;
  EndedSteps ended_;
  /// The links that each step came with, to bring them again when it starts over.
  std::map<Ticket, std::vector<Link>> links_;
  int next_id_ = 0;
  int next_pid_ = 1;
};

}  // namespace steplace
