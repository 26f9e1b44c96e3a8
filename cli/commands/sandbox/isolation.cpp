#include "cli/commands/sandbox/isolation.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "common/base/error.hpp"
#include "common/base/file.hpp"

namespace steplace {
namespace {

constexpr int kNamespaces = CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC;

[[noreturn]] void forbidden(const std::string& action, const std::string& cause) {
  fail(
      "the sandbox needs user namespaces, and this machine forbids them (cannot {}: {}); run it as root, or "
      "ask for user.max_user_namespaces above 0 and, on Ubuntu, "
      "kernel.apparmor_restrict_unprivileged_userns=0",
      action, cause);
}

void require(int result, const std::string& action) {
  if (result == 0) return;
  if (errno == EPERM || errno == EACCES) forbidden(action, errno_text());
  fail("the sandbox cannot {}: {}", action, errno_text());
}

void mount_memory(const char* path, const char* mode) {
  require(mount("tmpfs", path, "tmpfs", MS_NOSUID, mode), formatted("mount {}", path));
}

void become_host(const std::string& name) {
  require(sethostname(name.data(), name.size()), "set a host name");
  mount_memory("/dev/shm", "mode=1777");
}

void bring_up(int socket, const std::string& interface, const char* address) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  sockaddr_in own{AF_INET, 0, {}, {}};
  inet_pton(AF_INET, address, &own.sin_addr);
  std::memcpy(&request.ifr_addr, &own, sizeof own);
  require(ioctl(socket, SIOCSIFADDR, &request), "give an address to " + interface);
  request.ifr_flags = IFF_UP;
  require(ioctl(socket, SIOCSIFFLAGS, &request), "bring up " + interface);
}

void set_up_network() {
  const Descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  bring_up(control.get(), "lo", "127.0.0.1");
  // getaddrinfo finds nothing on a host whose only address is 127.0.0.1.
  bring_up(control.get(), "lo:1", "127.0.0.2");
  // Open MPI refuses to run on loopback alone. This bridge leads nowhere, and all else works without it. Its
  // range is one that no name server is in, or each look-up would wait for that.
  if (ioctl(control.get(), SIOCBRADDBR, "br0") == 0) bring_up(control.get(), "br0", "192.0.2.1");
}

}  // namespace

void enter_namespaces() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  // Root's slurmd sets groups, which a user namespace would not allow.
  if (user == 0 && unshare(kNamespaces) == 0) return;
  if (unshare(CLONE_NEWUSER | kNamespaces) != 0) forbidden("create one", errno_text());
  try {
    File::open("/proc/self/setgroups", O_WRONLY).write("deny");
    File::open("/proc/self/uid_map", O_WRONLY).write(formatted("{0} {0} 1", user));
    File::open("/proc/self/gid_map", O_WRONLY).write(formatted("{0} {0} 1", group));
  } catch (const Error& error) {
    forbidden("use one", error.what());
  }
}

void furnish(const Configuration& configuration) {
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make its mounts private");
  require(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount /proc");
  // This also hides a real cluster's munge socket and cached configuration.
  mount_memory("/run", "mode=755");
  const mode_t mask = umask(022);
  for (const auto& folder : {std::string("/run/munge"), sandbox_path(""), sandbox_path("log"),
                             sandbox_path("spool"), sandbox_path("slurmctld"), sandbox_path("ledgers")}) {
    require(mkdir(folder.c_str(), 0755), "create " + folder);
  }
  umask(mask);
  require(chmod(sandbox_path("ledgers").c_str(), 01777), "open the state folder to all users");
  for (const auto& [name, content] : configuration.files) {
    replace_file(sandbox_path(name), content);
    require(chmod(sandbox_path(name).c_str(), 0644), "write " + name);
  }
  for (const auto& [name, target] : configuration.links) {
    require(symlink(target.c_str(), sandbox_path(name).c_str()), "link " + name);
  }
  for (const auto& name : configuration.devices) {
    require(mount("/dev/null", sandbox_path(name).c_str(), nullptr, MS_BIND, nullptr),
            "make a device of " + name);
  }
  for (const std::string name : {"hosts", "passwd"}) {
    require(mount(sandbox_path(name).c_str(), ("/etc/" + name).c_str(), nullptr, MS_BIND, nullptr),
            "cover /etc/" + name);
  }
  set_up_network();
  become_host(configuration.nodes[0].host_name);
}

void move_to_node(const std::string& host_name) {
  require(unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC), "create a node");
  become_host(host_name);
}

}  // namespace steplace
