// A rank for the tests of bindings:  worker NAME [busy] [helper CPU] [move CPU]
// It adds its pid to NAME.ranks, and runs until there is a file NAME.go.
//   busy        its OpenMP team spins
//   helper CPU  it has a sleeping thread on that CPU, as MPI and GPU runtimes do
//   move CPU    it binds itself there once there is a file NAME.move

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <string>
#include <thread>
#include <vector>

namespace {

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

void bind_to(int cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

void sleep_until(const std::string& path) {
  while (!exists(path)) usleep(100'000);
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const std::string& name = words.at(0);
  const std::string mode = words.size() > 1 ? words[1] : "";
  if (mode == "helper") {
    std::promise<void> bound;
    std::thread([&bound, cpu = std::stoi(words.at(2))] {
      bind_to(cpu);
      bound.set_value();
      pause();
    }).detach();
    bound.get_future().wait();
  }
  std::ofstream(name + ".ranks", std::ios::app) << std::to_string(getpid()) + "\n";
  if (mode == "move") {
    sleep_until(name + ".move");
    bind_to(std::stoi(words.at(2)));
    std::ofstream(name + ".moved");
  }
  if (mode == "busy") {
#pragma omp parallel default(none) shared(name)
    while (!exists(name + ".go")) {
    }
  }
  sleep_until(name + ".go");
}
