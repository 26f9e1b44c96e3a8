#include "common/protocol/channel.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "common/base/process.hpp"
#include "common/base/random.hpp"

namespace steplace {
namespace {

std::variant<Descriptor, Silence> connect_to(const Address& address, Micros patience) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) {
    return Silence::ongoing;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  Silence silence = Silence::closed;
  for (const addrinfo* way = found; way != nullptr; way = way->ai_next) {
    Descriptor socket(::socket(way->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{patience / kSecond, patience % kSecond};
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (TEMP_FAILURE_RETRY(connect(socket.get(), way->ai_addr, way->ai_addrlen)) == 0) return socket;
    if (errno != ECONNREFUSED) silence = Silence::ongoing;
  }
  return silence;
}

}  // namespace

void tune_tcp(int socket) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveSeconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

std::variant<Channel, Silence> Channel::dial(const Address& address, Micros patience) {
  // A coordinator that strangers flood may hang up before it has read the greeting.
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries; ++tries) {
    auto socket = connect_to(address, patience);
    if (const auto* silence = std::get_if<Silence>(&socket)) return *silence;
    tune_tcp(std::get<Descriptor>(socket).get());
    Channel channel(std::move(std::get<Descriptor>(socket)), std::nullopt, false);
    channel.write(address.greeting + "\n");
    auto line = channel.read_line(kRandomWordLength, patience, {});
    // This process may have been stopped meanwhile, with all of its job.
    if (line == decltype(line)(Silence::ongoing))
      line = channel.read_line(kRandomWordLength, patience / 10, {});
    if (line == decltype(line)(address.reply)) return channel;
    if (line == decltype(line)(Silence::ongoing)) return Silence::ongoing;
  }
  return Silence::closed;
}

void Channel::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t count = ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      shutdown(socket_.get(), SHUT_WR);
      return;
    }
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

std::variant<std::string, Silence> Channel::read_line(std::size_t longest, Micros patience,
                                                      const Interruption& interruption) {
  const Micros deadline = steady_now() + patience;
  auto end = unread_.find('\n');
  while (end == std::string::npos) {
    if (unread_.size() > longest) return Silence::closed;
    const Micros left = std::max<Micros>(deadline - steady_now(), 0);
    const timespec limit{left / kSecond, left % kSecond * 1000};
    std::array<pollfd, 2> ends{{{socket_.get(), POLLIN, 0}, {interruption.descriptor, POLLIN, 0}}};
    if (ppoll(ends.data(), ends.size(), &limit, interruption.mask) < 0 && interruption.mask == nullptr)
      continue;
    if (ends[0].revents == 0) return Silence::ongoing;
    std::array<char, 16384> piece;
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.get(), piece.data(), piece.size(), 0));
    if (count <= 0) return Silence::closed;
    unread_.append(piece.data(), count);
    end = unread_.find('\n', unread_.size() - count);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::variant<FromCoordinator, Silence> Channel::receive(Micros patience, const Interruption& interruption) {
  const auto line = read_line(kLongestMessage, patience, interruption);
  if (const auto* silence = std::get_if<Silence>(&line)) return *silence;
  FromCoordinator message = decode_answer(std::get<std::string>(line));
  const auto* busy = std::get_if<answer::Busy>(&message);
  if (is_local_ && busy != nullptr && busy->process && life_of(*busy->process) != Life::gone)
    peer_ = busy->process->pid;
  return message;
}

bool Channel::is_peer_at_work() const {
  return peer_ && is_runnable(*peer_);
}

void Channel::resume_stopped_peer() const {
  if (peer_ && life_of({"", *peer_}) == Life::stopped) kill(*peer_, SIGCONT);
}

}  // namespace steplace
