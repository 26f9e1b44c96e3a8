// Debian 12's MPICH now and then hangs in MPI_Finalize over TCP, with or without steplace: a rank waits for a
// peer that has stopped listening. Linked into the tests' programs, this ends them without that exchange.

#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>

int MPI_Finalize() {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int launch = getpid();
  MPI_Bcast(&launch, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);

  // No rank may close its sockets while another is still in that barrier.
  const auto mark_of = [&](int some) {
    return "finalized." + std::to_string(launch) + "." + std::to_string(some);
  };
  std::filesystem::create_directory(mark_of(rank));
  for (int other = 0; other < size; ++other) {
    while (!std::filesystem::exists(mark_of(other))) usleep(1000);
  }
  std::fflush(nullptr);
  _exit(0);
}
