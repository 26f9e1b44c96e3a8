// Each rank prints what MPI has made of its placement:  RANK:HOST:the ranks that share its memory

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int size = 0;
  MPI_Comm_size(node, &size);
  std::vector<int> neighbours(size);
  MPI_Allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, node);

  std::string group;
  for (const int neighbour : neighbours) group += (group.empty() ? "" : ",") + std::to_string(neighbour);
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::printf("%d:%s:%s\n", rank, host.data(), group.c_str());
  MPI_Comm_free(&node);
  MPI_Finalize();
}
