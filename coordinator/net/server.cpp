#include "coordinator/net/server.hpp"

#include <sys/resource.h>

#include <asio/basic_socket_acceptor.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/host_name.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/udp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/read.hpp>
#include <asio/read_until.hpp>
#include <asio/write.hpp>

#include "common/base/random.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/local_socket.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

using Protocol = asio::generic::stream_protocol;
using Socket = Protocol::socket;
using Acceptor = asio::basic_socket_acceptor<Protocol>;

/// Connections that have yet to greet. Past this, the oldest is dropped, so strangers need no timer.
constexpr std::size_t kMostStrangers = 128;
/// For those, libslurm and the ledger.
constexpr rlim_t kSpareDescriptors = kMostStrangers + 64;
constexpr Micros kRetryPause = 100 * kMillisecond;

class SocketClient final : public Client, public std::enable_shared_from_this<SocketClient> {
 public:
  SocketClient(Socket socket, Server::Listener listener)
      : socket_(std::move(socket)), listener_(std::move(listener)) {
    socket_.non_blocking(true);
  }

  void send(const FromCoordinator& message) override { write(encode(message)); }

  void write(const std::string& text) {
    if (connection != Connection::open) return;
    unsent_ += text;
    if (being_sent_.empty()) flush();
  }

  void read() {
    asio::async_read_until(socket_, asio::dynamic_buffer(unread_, kLongestMessage), '\n',
                           [self = shared_from_this()](std::error_code error, std::size_t length) {
                             self->take_line(error, length);
                           });
  }

 private:
  void flush() {
    being_sent_ = std::exchange(unsent_, {});
    // It tries at once, so an answer is on its way even if the coordinator then exits.
    asio::async_write(socket_, asio::buffer(being_sent_),
                      [self = shared_from_this()](std::error_code error, std::size_t /*length*/) {
                        std::string().swap(self->being_sent_);
                        if (!error && !self->unsent_.empty()) self->flush();
                      });
  }

  void take_line(std::error_code error, std::size_t length) {
    if (error) {
      // The kernel resets the connection of a process that ends with an answer unread.
      const bool is_local = socket_.local_endpoint(ignored_).protocol().family() == AF_UNIX;
      connection = is_local || error == asio::error::eof ? Connection::closed : Connection::broken;
      std::ignore = socket_.close(ignored_);
    } else {
      try {
        inbox.push_back(decode_request(std::string_view(unread_).substr(0, length)));
      } catch (const std::exception& fault) {
        send(answer::Failure{formatted("the job's coordinator cannot read this request: {}", fault.what())});
      }
      // Thousands may wait, and none needs a buffer meanwhile.
      unread_ = unread_.substr(length);
      unread_.shrink_to_fit();
      read();
    }
    listener_(shared_from_this());
  }

  Socket socket_;
  Server::Listener listener_;
  std::string unread_;
  std::string unsent_;
  std::string being_sent_;
  std::error_code ignored_;
};

struct Stranger {
  Socket socket;
  std::array<char, kRandomWordLength + 1> greeting{};
};

/// It takes as long wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  int difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at) difference |= given.at(at) ^ secret[at];
  return difference == 0;
}

rlim_t most_clients() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return std::max(limit.rlim_max, 2 * kSpareDescriptors) - kSpareDescriptors;
}

std::optional<asio::ip::tcp::acceptor> listen_on_port(asio::io_context& context, int port) {
  using asio::ip::tcp;
  tcp::acceptor acceptor(context);
  std::error_code error;
  const tcp protocol = acceptor.open(tcp::v6(), error) ? tcp::v4() : tcp::v6();
  if (error) {
    acceptor.open(protocol);
  } else {
    acceptor.set_option(asio::ip::v6_only(false));
  }
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  if (acceptor.bind({protocol, static_cast<std::uint16_t>(port)}, error) ||
      acceptor.listen(INT32_MAX, error)) {
    return std::nullopt;
  }
  return acceptor;
}

}  // namespace

class Server::Parts {
 public:
  Parts(EventLoop& loop, std::uint32_t job, Descriptor local_socket, Listener listener)
      : loop_(&loop),
        listener_(std::move(listener)),
        address_{job, "", 0, random_word(), random_word()},
        retry_(loop, [this] { retry(); }) {
    serve(Protocol(AF_UNIX, 0), local_socket.release());
    const auto bound = acceptors_.back().local_endpoint();
    has_own_name_ = bound.size() == offsetof(sockaddr_un, sun_path) + 1 + local_name(job).size();
    if (!has_own_name_) retry();
  }

  Address open_port() {
    const auto [least, most] = site::srun_ports().value_or(std::pair(0, 0));
    const int count = most - least + 1;
    const int start = static_cast<int>(random_number() % count);
    for (int tried = 0; tried < count; ++tried) {
      auto acceptor = listen_on_port(loop_->context(), least + (start + tried) % count);
      if (!acceptor) continue;
      const auto bound = acceptor->local_endpoint();
      address_.port = bound.port();
      serve(bound.protocol(), acceptor->release());
      return address_;
    }
    fail("no port of SrunPortRange is free for the job's coordinator; run fewer sruns at once on this host");
  }

  void stop_listening() {
    retry_.cancel();
    idle_.clear();
    for (Acceptor& acceptor : acceptors_) acceptor.close();
  }

 private:
  void serve(const Protocol& protocol, int socket) {
    accept(acceptors_.emplace_back(loop_->context(), protocol, socket), protocol.family() == AF_UNIX);
  }

  /// Takes the job's name once another user has let go of it, and accepts again once there is room.
  void retry() {
    if (auto socket = has_own_name_ ? std::nullopt : listen_on(local_name(address_.job))) {
      has_own_name_ = true;
      serve(Protocol(AF_UNIX, 0), socket->release());
    }
    if (!has_own_name_) retry_.ring_within(kRetryPause);
    for (const auto& [acceptor, is_local] : std::exchange(idle_, {})) accept(*acceptor, is_local);
  }

  void accept(Acceptor& acceptor, bool is_local) {
    acceptor.async_accept([this, &acceptor, is_local](std::error_code error, Socket socket) {
      if (!acceptor.is_open()) return;
      if (!error) is_local ? check_peer(std::move(socket)) : await_greeting(std::move(socket));
      if (!error && clients_ < most_clients_) return accept(acceptor, is_local);
      idle_.emplace_back(&acceptor, is_local);
      retry_.ring_within(kRetryPause);
    });
  }

  void check_peer(Socket socket) {
    if (const auto peer = own_peer(socket.native_handle())) admit(std::move(socket), peer->pid, "");
  }

  void await_greeting(Socket socket) {
    const auto stranger = strangers_.emplace_back(std::make_shared<Stranger>(Stranger{std::move(socket)}));
    if (strangers_.size() > kMostStrangers) {
      strangers_.front()->socket.close();
      strangers_.pop_front();
    }
    asio::async_read(stranger->socket, asio::buffer(stranger->greeting),
                     [this, stranger](std::error_code error, std::size_t length) {
                       strangers_.remove(stranger);
                       if (error || !stranger->socket.is_open()) return;
                       if (!is_same_secret({stranger->greeting.data(), length}, address_.greeting)) return;
                       tune_tcp(stranger->socket.native_handle());
                       admit(std::move(stranger->socket), std::nullopt, address_.reply + "\n");
                     });
  }

  void admit(Socket socket, std::optional<int> pid, const std::string& reply) {
    ++clients_;
    const auto client = std::make_shared<SocketClient>(std::move(socket), [this](const ClientPtr& some) {
      if (some->connection != Client::Connection::open) --clients_;
      listener_(some);
    });
    client->pid = pid;
    if (!reply.empty()) client->write(reply);
    client->read();
    listener_(client);
  }

  EventLoop* loop_;
  Listener listener_;
  Address address_;
  Timer retry_;
  std::list<Acceptor> acceptors_;
  std::vector<std::pair<Acceptor*, bool>> idle_;
  bool has_own_name_ = false;
  std::list<std::shared_ptr<Stranger>> strangers_;
  rlim_t clients_ = 0;
  rlim_t most_clients_ = most_clients();
};

Server::Server(EventLoop& loop, std::uint32_t job, Descriptor local_socket, Listener listener)
    : parts_(std::make_unique<Parts>(loop, job, std::move(local_socket), std::move(listener))) {}

Server::~Server() = default;

Address Server::open_port() {
  return parts_->open_port();
}

void Server::stop_listening() {
  parts_->stop_listening();
}

std::string reachable_host() {
  using asio::ip::udp;
  asio::io_context context;
  std::error_code error;
  // To connect such a socket sends nothing. It only picks a route.
  for (const auto& way : udp::resolver(context).resolve(site::controller_host(), "9", error)) {
    udp::socket socket(context);
    if (!socket.connect(way.endpoint(), error) && !socket.local_endpoint().address().is_loopback()) {
      return socket.local_endpoint().address().to_string();
    }
  }
  return asio::ip::host_name();
}

}  // namespace steplace
