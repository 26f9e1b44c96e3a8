#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/core/queue/policy.hpp"

namespace steplace {

/// What later steps can ask of a job's ended ones. It keeps some 200 bytes of each.
class EndedSteps {
 public:
  void add(const Step& step);

  [[nodiscard]] bool has_id(int id) const { return by_id_.contains(id); }
  /// For `Policy`.
  [[nodiscard]] std::optional<PastStep> newest(const Allocation& allocation, const Link& link) const;
  [[nodiscard]] std::vector<Step> since_failure(const std::string& name) const;

 private:
  struct Record {
    Ticket ticket;
    int id;
    int exit_status;
    Micros arrived;
    Micros ended;
    /// Most steps share these with others.
    const std::string* name;
    const std::string* command;
    const std::string* refusal;
    const RankMap* map;

    [[nodiscard]] Step step() const;
  };

  std::deque<Record> records_;
  std::set<std::string> texts_;
  std::set<RankMap> maps_;
  std::unordered_map<int, const Record*> by_id_;
  /// In the order of their ends.
  std::unordered_map<std::string_view, std::vector<const Record*>> by_name_;
};

}  // namespace steplace
