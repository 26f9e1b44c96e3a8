#pragma once

#include <optional>
#include <set>
#include <string>

#include "coordinator/net/server.hpp"
#include "coordinator/service/service.hpp"

namespace steplace {

/// The life of the process: it recovers the job, waits for the sruns of a lost coordinator, serves, and ends.
class Coordinator {
 public:
  Coordinator(EventLoop& loop, Startup startup, Descriptor local_socket);

 private:
  enum class Stage {
    recovering,
    gathering,  ///< the sruns of a lost coordinator come back, and nothing is granted
    serving,
    failed,  ///< recovery has failed
    ending,  ///< it takes no request any more, and its sruns go to the next coordinator
  };

  void hear_from(const ClientPtr& client);
  void go_on_with(const ClientPtr& client);
  void take_recovery(Attempt<std::optional<Recovered>> attempt);
  void stop_gathering_if_all_are_back();
  void start_serving();
  void take_job_status(JobWatch::Status status);
  void end_if_unneeded();
  void end();

  EventLoop* loop_;
  Startup startup_;
  Process process_ = this_process();
  Server server_;
  Stage stage_ = Stage::recovering;
  std::string failure_;
  std::optional<QueueService> service_;
  std::set<ClientPtr> clients_;
  /// In the order of their first requests, until it serves.
  std::vector<ClientPtr> early_clients_;
  std::size_t counted_clients_ = 0;
  /// The sruns that the ledger has, and that have not come back.
  std::set<std::string> missing_tokens_;
  bool has_job_ended_ = false;
  bool is_pruning_ = false;
  Timer gathering_timer_;
  Timer end_timer_;
};

}  // namespace steplace
